package io.agenticsandbox.internal.gateway.bridge.nats;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Connect;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Deliver;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Failure;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Info;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Publish;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Signal;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Subscribe;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Unsubscribe;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.schema.JsonObject;
import java.io.EOFException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Plays a NATS server to one connection from a sandbox, in front of any broker. */
final class GuestSession implements Broker.Receiver {
    static final String AUDIT_KIND = "nats";
    private static final int MAX_LINE_LENGTH = 4096;

    private final Duplex guest;
    private final BridgeClient bridgeClient;
    private final Broker broker;
    private final int maxMessageBytes;
    private final OperationReader reader;
    private final OperationWriter writer;
    private final Subscriptions subscriptions = new Subscriptions();
    private boolean verbose;
    private volatile boolean takesHeaders;
    private volatile Broker.@Nullable Link currentLink;

    GuestSession(Duplex guest, BridgeClient bridgeClient, Broker broker) {
        this.guest = guest;
        this.bridgeClient = bridgeClient;
        this.broker = broker;
        this.maxMessageBytes = broker.maxMessageBytes(bridgeClient);
        this.reader = new OperationReader(guest.input(), MAX_LINE_LENGTH, maxMessageBytes);
        this.writer = new OperationWriter(guest.output());
    }

    /** Returns when the connection is over. */
    void serve() throws IOException {
        try (Broker.Link link = connect(greet())) {
            currentLink = link;
            bridgeClient.allowed(AUDIT_KIND, "family " + bridgeClient.familyId());
            acknowledge();
            while (true) {
                obey(reader.read(), link);
            }
        } catch (Violation violation) {
            bridgeClient.refused(
                    AUDIT_KIND,
                    violation.reason(),
                    "The message broker closed a connection. " + violation.getMessage() + ".");
            fail(new Failure(violation.reason()));
            guest.endOutput();
        } catch (EOFException left) {
            // The protocol has no goodbye.
        }
    }

    @Override
    public void deliver(Deliver message) throws IOException {
        if (subscriptions.countDelivery(message.subscription())) {
            // nats-server does not count its 503 answers, and would keep a subscription that no longer counts here.
            requireNonNull(currentLink).unsubscribe(new Unsubscribe(message.subscription(), 0));
        }
        writer.write(
                takesHeaders
                        ? message
                        : new Deliver(
                                message.subject(),
                                message.subscription(),
                                message.replyTo(),
                                message.content().withoutHeaders()));
    }

    @Override
    public void pong() throws IOException {
        writer.write(Signal.PONG);
    }

    @Override
    public void fail(Failure failure) throws IOException {
        writer.write(failure);
    }

    @Override
    public void disconnect() {
        Duplex.closeQuietly(guest);
    }

    /** Credentials in the guest's CONNECT are ignored: its channel says who it is. */
    private Broker.Options greet() throws IOException {
        writer.write(new Info(new JsonObject()
                .put("server_id", "agentic-sandbox")
                .put("server_name", "agentic-sandbox")
                // Clients choose features by it, and this is the first version with headers.
                .put("version", "2.2.0")
                .put("go", "")
                .put("host", "127.0.0.1")
                .put("port", GuestLayout.MESSAGING_PORT)
                .put("proto", 1)
                .put("headers", true)
                .put("max_payload", maxMessageBytes)));
        if (!(reader.read() instanceof Connect(JsonObject fields))) {
            throw Violation.malformed("CONNECT comes first");
        }
        verbose = isOnUnlessDeclined(fields, "verbose");
        takesHeaders = fields.flag("headers");
        return new Broker.Options(isOnUnlessDeclined(fields, "echo"), takesHeaders && fields.flag("no_responders"));
    }

    private Broker.Link connect(Broker.Options options) throws Violation {
        try {
            return broker.connect(bridgeClient, options, this);
        } catch (IOException e) {
            throw new Violation(
                    "Server Unavailable",
                    e.getMessage() + ". Try again, or ask the user to check the nats integration");
        }
    }

    private void obey(Operation operation, Broker.Link link) throws IOException {
        switch (operation) {
            case Publish publish -> {
                GuestRules.check(publish);
                acknowledge();
                link.publish(publish);
            }
            case Subscribe subscribe -> {
                GuestRules.check(subscribe);
                boolean isNew = subscriptions.add(subscribe.subscription());
                acknowledge();
                if (isNew) {
                    link.subscribe(subscribe);
                }
            }
            case Unsubscribe unsubscribe -> {
                acknowledge();
                boolean endsNow = subscriptions.limit(unsubscribe.subscription(), unsubscribe.afterMessages());
                link.unsubscribe(endsNow ? new Unsubscribe(unsubscribe.subscription(), 0) : unsubscribe);
            }
            case Signal signal -> {
                if (signal == Signal.PING) {
                    link.ping();
                }
            }
            default ->
                throw new Violation(
                        "Unknown Protocol Operation",
                        "after CONNECT, a client sends PUB, HPUB, SUB, UNSUB, PING and PONG");
        }
    }

    private void acknowledge() throws IOException {
        if (verbose) {
            writer.write(Signal.OK);
        }
    }

    private static boolean isOnUnlessDeclined(JsonObject fields, String name) {
        return !fields.has(name) || fields.flag(name);
    }
}
