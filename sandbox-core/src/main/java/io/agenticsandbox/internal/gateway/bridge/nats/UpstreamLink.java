package io.agenticsandbox.internal.gateway.bridge.nats;

import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Deliver;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Failure;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Publish;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Signal;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Subscribe;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Unsubscribe;
import io.agenticsandbox.internal.os.net.Duplex;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** A signed-in connection to the operator's server. It queues nothing, so a guest that does not read is the server's slow consumer. */
final class UpstreamLink implements Broker.Link {
    private static final Duration PARTING = Duration.ofSeconds(5);

    private final Duplex server;
    private final OperationWriter writer;
    private final FamilyPrefix prefix;
    private final Broker.Receiver receiver;
    private final CountDownLatch serverEnded = new CountDownLatch(1);
    private volatile boolean closing;

    private UpstreamLink(Duplex server, OperationWriter writer, FamilyPrefix prefix, Broker.Receiver receiver) {
        this.server = server;
        this.writer = writer;
        this.prefix = prefix;
        this.receiver = receiver;
    }

    static UpstreamLink start(
            Duplex server,
            OperationReader reader,
            OperationWriter writer,
            FamilyPrefix prefix,
            Broker.Receiver receiver) {
        UpstreamLink link = new UpstreamLink(server, writer, prefix, receiver);
        Thread.startVirtualThread(() -> link.relayInward(reader));
        return link;
    }

    @Override
    public void publish(Publish publish) throws IOException {
        writer.write(prefix.outward(publish));
    }

    @Override
    public void subscribe(Subscribe subscribe) throws IOException {
        writer.write(prefix.outward(subscribe));
    }

    @Override
    public void unsubscribe(Unsubscribe unsubscribe) throws IOException {
        writeUnlessClosing(unsubscribe);
    }

    @Override
    public void ping() throws IOException {
        writer.write(Signal.PING);
    }

    /** Lets the server read to the end first: closing with input unread resets the connection, and loses the last messages. */
    @Override
    public void close() throws IOException {
        closing = true;
        try (server) {
            server.endOutput();
            boolean unused = serverEnded.await(PARTING.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void relayInward(OperationReader reader) {
        try {
            while (true) {
                relay(reader.read());
            }
        } catch (IOException ended) {
            // A client that is cut off reconnects and subscribes again by itself.
        } finally {
            Duplex.closeQuietly(server);
            if (!closing) {
                receiver.disconnect();
            }
            serverEnded.countDown();
        }
    }

    private void relay(Operation operation) throws IOException {
        switch (operation) {
            case Deliver message -> {
                Optional<Deliver> own = prefix.inward(message);
                if (own.isPresent()) {
                    receiver.deliver(own.get());
                }
            }
            case Failure failure -> receiver.fail(prefix.inward(failure));
            case Signal signal when signal == Signal.PING -> writeUnlessClosing(Signal.PONG);
            case Signal signal when signal == Signal.PONG -> receiver.pong();
            default -> {
                // A later INFO names the cluster's addresses, which a guest need not know.
            }
        }
    }

    /** For what incoming operations cause: a guest that has ended its output may still wait for the rest of its input. */
    private void writeUnlessClosing(Operation operation) throws IOException {
        try {
            writer.write(operation);
        } catch (IOException e) {
            if (!closing) {
                throw e;
            }
        }
    }
}
