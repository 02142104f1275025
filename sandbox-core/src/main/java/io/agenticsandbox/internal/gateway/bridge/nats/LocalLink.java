package io.agenticsandbox.internal.gateway.bridge.nats;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Publish;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Subscribe;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Unsubscribe;
import java.util.concurrent.atomic.AtomicBoolean;

/** One connection to the built-in broker. */
final class LocalLink implements Broker.Link {
    private static final Content NO_RESPONDERS = new Content("NATS/1.0 503\r\n\r\n".getBytes(ISO_8859_1), new byte[0]);

    private final Router router;
    private final Broker.Options options;
    private final Outbox outbox;
    private final Permits subscriptions;
    private final Runnable leave;
    private final AtomicBoolean closed = new AtomicBoolean();

    LocalLink(Router router, Broker.Options options, Outbox outbox, Permits subscriptions, Runnable leave) {
        this.router = router;
        this.options = options;
        this.outbox = outbox;
        this.subscriptions = subscriptions;
        this.leave = leave;
    }

    @Override
    public void publish(Publish publish) {
        boolean isWanted = router.send(publish, other -> options.echo() || !other.equals(outbox));
        if (!isWanted && options.noResponders() && !publish.replyTo().isEmpty()) {
            router.send(new Publish(publish.replyTo(), "", NO_RESPONDERS), outbox::equals);
        }
    }

    @Override
    public void subscribe(Subscribe subscribe) throws Violation {
        if (!router.add(outbox, subscribe, subscriptions)) {
            throw new Violation(
                    "Maximum Subscriptions Exceeded",
                    "a sandbox may have " + subscriptions.most() + " subscriptions, so use wildcards");
        }
    }

    @Override
    public void unsubscribe(Unsubscribe unsubscribe) {
        router.limit(outbox, unsubscribe);
    }

    @Override
    public void ping() {
        outbox.addPong();
    }

    /** Leaves last, or a sandbox could get a fresh allowance while its old messages still wait. */
    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            router.removeAll(outbox);
            outbox.close();
            leave.run();
        }
    }
}
