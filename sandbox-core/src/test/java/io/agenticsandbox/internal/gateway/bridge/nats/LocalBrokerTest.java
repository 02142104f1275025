package io.agenticsandbox.internal.gateway.bridge.nats;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Deliver;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Failure;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Publish;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Subscribe;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Unsubscribe;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(30)
class LocalBrokerTest {
    /** An empty message with a subject and an id of one letter each. */
    private static final int MIN_SIZE = Outbox.OVERHEAD + 2;

    private final LocalBroker broker = new LocalBroker(new LocalBroker.Bounds(10L * MIN_SIZE, 15L * MIN_SIZE, 3));
    private final List<String> notified = new CopyOnWriteArrayList<>();
    private final List<Peer> peers = new ArrayList<>();

    @AfterEach
    void closeAll() throws IOException {
        for (Peer peer : peers) {
            peer.reading.countDown();
            peer.link.close();
        }
        assertThat(broker.familiesConnected()).isZero();
    }

    @Test
    void onlyTheFamilyHears() throws Exception {
        Peer relative = peer("child").on("a.*", "");
        Peer stranger = new Peer("stranger", "other", new Broker.Options(true, true)).on(">", "");
        Peer sender = peer("parent");

        sender.publish("a.b", 1);
        sender.publish("b.b", 1);

        assertThat(relative.read()).extracting(Deliver::subject).containsExactly("a.b");
        assertThat(stranger.read()).isEmpty();
    }

    @Test
    void aConnectionMayDeclineItsOwnMessages() throws Exception {
        Peer deaf = new Peer("a", "family", new Broker.Options(false, false)).on("a", "");
        Peer other = peer("a").on("a", "");

        deaf.publish("a", 1);
        other.publish("a", 1);

        assertThat(deaf.read()).hasSize(1);
        assertThat(other.read()).hasSize(2);
    }

    @Test
    void aGroupGetsEachMessageOnceAndAFullMemberIsPassedOver() throws Exception {
        Peer first = peer("a").on("a", "workers");
        Peer second = peer("b").on("*", "workers");

        peer("c").publish("a", 20);

        assertThat(first.read()).hasSize(10);
        assertThat(second.read()).hasSize(10);
        assertThat(notified).isEmpty();
    }

    @Test
    void onlyTheAskerLearnsThatNobodyListens() throws Exception {
        Peer asker = peer("a").on("inbox", "");
        Peer bystander = peer("b").on("inbox", "").on("served", "");

        asker.link.publish(new Publish("served", "inbox", payload(0)));
        asker.link.publish(new Publish("unserved", "inbox", payload(0)));

        assertThat(asker.read())
                .extracting(message -> new String(message.content().headers(), UTF_8))
                .containsExactly("NATS/1.0 503\r\n\r\n");
        assertThat(bystander.read()).extracting(Deliver::subject).containsExactly("served");
    }

    @Test
    void aSlowSubscriberKeepsTheOldestAndIsToldOnce() throws Exception {
        Peer slow = peer("slow").on("*", "");
        Peer sender = peer("sender");

        sender.publish("a", 10);
        assertThat(notified).isEmpty();
        sender.publish("b", 1000);

        assertThat(notified).containsExactly("slow");
        assertThat(slow.read()).extracting(Deliver::subject).hasSize(10).containsOnly("a");
        sender.publish("c", 10);
        assertThat(slow.read()).as("reading makes room").hasSize(10);
    }

    @Test
    void payloadsCount() throws Exception {
        Peer slow = peer("slow").on("a", "");
        Peer sender = peer("sender");

        for (int sent = 0; sent < 5; sent++) {
            sender.link.publish(new Publish("a", "", payload(4 * MIN_SIZE)));
        }

        assertThat(slow.read()).hasSize(2);
    }

    @Test
    void aSandboxsConnectionsShareOneBound() throws Exception {
        Peer first = peer("slow").on("a", "");
        Peer second = peer("slow").on("b", "");
        Peer sibling = peer("sibling").on("b", "");
        Peer sender = peer("sender");

        sender.publish("a", 10);
        sender.publish("b", 10);

        assertThat(second.read()).hasSize(5);
        assertThat(first.read()).hasSize(10);
        assertThat(sibling.read()).hasSize(10);
        assertThat(notified).containsExactly("slow");
    }

    @Test
    void aConnectionThatBreaksGivesItsRoomBack() throws Exception {
        Peer broken = peer("slow").on("a", "");
        Peer other = peer("slow").on("b", "");
        Peer sender = peer("sender");
        sender.publish("a", 10);

        broken.hasLeft = true;
        broken.reading.countDown();
        broken.link.close();
        sender.publish("b", 10);

        assertThat(other.read()).hasSize(10);
    }

    @Test
    void aSandboxsSubscriptionsAreBoundedAndSpentOnesDoNotCount() throws Exception {
        Peer first = peer("a").on("a", "").on("b", "");
        Peer second = peer("a").on("c", "");
        assertThatThrownBy(() -> second.on("d", "")).hasMessageContaining("a sandbox may have 3 subscriptions");

        first.link.unsubscribe(new Unsubscribe("1", 2));
        second.publish("a", 5);

        assertThat(first.read()).hasSize(2);
        assertThatCode(() -> second.on("d", "")).doesNotThrowAnyException();
    }

    private Peer peer(String sandboxId) {
        return new Peer(sandboxId, "family", new Broker.Options(true, true));
    }

    private static Content payload(int size) {
        return new Content(new byte[0], new byte[size]);
    }

    /** A guest that takes nothing before its first read(). */
    private final class Peer implements Broker.Receiver, BridgeClient {
        final CountDownLatch reading = new CountDownLatch(1);
        final Broker.Link link;
        volatile boolean hasLeft;
        private final List<Deliver> received = new CopyOnWriteArrayList<>();
        private final Semaphore pongs = new Semaphore(0);
        private final String sandboxId;
        private final String familyId;
        private int subscriptions;

        Peer(String sandboxId, String familyId, Broker.Options options) {
            this.sandboxId = sandboxId;
            this.familyId = familyId;
            this.link = broker.connect(this, options, this);
            peers.add(this);
        }

        Peer on(String subject, String queue) throws IOException {
            link.subscribe(new Subscribe(subject, queue, Integer.toString(++subscriptions)));
            return this;
        }

        void publish(String subject, int times) throws IOException {
            for (int sent = 0; sent < times; sent++) {
                link.publish(new Publish(subject, "", payload(0)));
            }
        }

        List<Deliver> read() throws IOException, InterruptedException {
            link.ping();
            link.ping();
            reading.countDown();
            pongs.acquire(2);
            List<Deliver> all = List.copyOf(received);
            received.clear();
            return all;
        }

        @Override
        public void deliver(Deliver message) throws IOException {
            try {
                reading.await();
            } catch (InterruptedException e) {
                throw new InterruptedIOException();
            }
            if (hasLeft) {
                throw new EOFException();
            }
            received.add(message);
        }

        @Override
        public void pong() {
            pongs.release();
        }

        @Override
        public void fail(Failure failure) {}

        @Override
        public void disconnect() {}

        @Override
        public String sandboxId() {
            return sandboxId;
        }

        @Override
        public String familyId() {
            return familyId;
        }

        @Override
        public void allowed(String kind, String target) {}

        @Override
        public void refused(String kind, String target, String notice) {
            notified.add(sandboxId);
        }
    }
}
