package io.agenticsandbox.internal.gateway.bridge.nats;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Integration;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Connect;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Failure;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Info;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Signal;
import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.URI;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The operator's NATS server. Each guest connection gets one of its own to it, signed in from the host. */
final class UpstreamBroker implements Broker {
    private static final int DEFAULT_PORT = 4222;

    // An INFO lists the whole cluster.
    private static final int MAX_LINE_LENGTH = 64 << 10;

    // The most that nats-server is meant to be set to. Guests cannot send as much, so only outsiders can.
    private static final int MAX_DELIVERY_BYTES = 64 << 20;

    private record SignedIn(Duplex server, OperationReader reader, OperationWriter writer) {}

    private final Integration integration;
    private final Destination destination;
    private final Upstreams upstreams;

    /** As of the last sign-in, and 0 before the first. */
    private volatile int maxMessageBytes;

    UpstreamBroker(Integration integration, Upstreams upstreams) {
        this.integration = integration;
        this.destination = destinationOf(integration.endpoint());
        this.upstreams = upstreams;
        if (integration.user().isPresent() && integration.secret().isEmpty()) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "The nats integration has a user but no secret. Give its password, or for a token leave out the user.");
        }
        // Ignoring one of these would grant more than the operator meant to.
        if (integration.readOnly() || !integration.prefix().isEmpty()) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "The nats integration takes neither readOnly nor prefix. Limit its user on the NATS server instead.");
        }
    }

    /** The guest's own connection cannot tell: its sign-in needs the options that the guest sends after the greeting. */
    @Override
    public int maxMessageBytes(BridgeClient bridgeClient) {
        if (maxMessageBytes == 0) {
            try {
                Duplex.closeQuietly(
                        open(bridgeClient.familyId(), new Options(false, false)).server());
            } catch (IOException reportedWhenTheGuestConnects) {
                return MAX_MESSAGE_BYTES;
            }
        }
        return maxMessageBytes;
    }

    @Override
    public Link connect(BridgeClient bridgeClient, Options options, Receiver receiver) throws IOException {
        FamilyPrefix prefix = new FamilyPrefix(bridgeClient.familyId());
        SignedIn signedIn = open(bridgeClient.familyId(), options);
        return UpstreamLink.start(signedIn.server(), signedIn.reader(), signedIn.writer(), prefix, receiver);
    }

    private SignedIn open(String familyId, Options options) throws IOException {
        upstreams.prepareTls();
        Duplex plain = upstreams.openTrusted(destination);
        Thread deadline = Upstreams.closeLater(plain);
        try {
            if (!(readerOf(plain).read() instanceof Info(JsonObject info))) {
                throw new ProtocolException("the endpoint is no NATS server");
            }
            boolean isSecure = integration.endpoint().getScheme().equals("tls") || info.flag("tls_required");
            Duplex server = isSecure ? upstreams.secure(plain, destination) : plain;
            OperationReader reader = readerOf(server);
            OperationWriter writer = new OperationWriter(server.output());
            writer.write(signIn(familyId, options, isSecure));
            JsonObject accepted = ping(reader, writer, info);
            // An account's own limit comes in an INFO that follows the first PONG.
            maxMessageBytes = maxMessageBytesIn(ping(reader, writer, accepted));
            return new SignedIn(server, reader, writer);
        } catch (IOException e) {
            Duplex.closeQuietly(plain);
            throw e;
        } finally {
            deadline.interrupt();
        }
    }

    private Connect signIn(String familyId, Options options, boolean isSecure) {
        JsonObject fields = new JsonObject()
                .put("name", "agentic-sandbox " + familyId)
                .put("lang", "java")
                .put("protocol", 1)
                .put("verbose", false)
                .put("pedantic", false)
                .put("tls_required", isSecure)
                .put("headers", true)
                .put("echo", options.echo())
                .put("no_responders", options.noResponders());
        integration.user().ifPresent(user -> fields.put("user", user));
        integration
                .secret()
                .ifPresent(
                        secret -> fields.put(integration.user().isPresent() ? "pass" : "auth_token", secret.reveal()));
        return new Connect(fields);
    }

    /** A server accepts credentials silently, so only the answer to a PING shows that it has. Gives its latest INFO. */
    private static JsonObject ping(OperationReader reader, OperationWriter writer, JsonObject info) throws IOException {
        JsonObject latest = info;
        writer.write(Signal.PING);
        for (Operation answer = reader.read(); answer != Signal.PONG; answer = reader.read()) {
            if (answer instanceof Failure(String reason)) {
                throw new IOException("the NATS server answered " + quote(reason));
            }
            if (answer == Signal.PING) {
                writer.write(Signal.PONG);
            }
            if (answer instanceof Info(JsonObject newer)) {
                latest = newer;
            }
        }
        return latest;
    }

    /** A server without a limit says -1. */
    private static int maxMessageBytesIn(JsonObject info) {
        long stated = info.integer("max_payload").orElse(-1L);
        return stated > 0 ? (int) Math.min(stated, MAX_MESSAGE_BYTES) : MAX_MESSAGE_BYTES;
    }

    private static OperationReader readerOf(Duplex server) {
        return new OperationReader(server.input(), MAX_LINE_LENGTH, MAX_DELIVERY_BYTES);
    }

    /** The refusal does not repeat the endpoint, which may hold a password. */
    private static Destination destinationOf(URI endpoint) {
        String rule =
                "The nats endpoint must be nats://HOST[:PORT] or tls://HOST[:PORT], with no credentials or path in it.";
        Matcher parts = Pattern.compile("(?:nats|tls)://([^/?#@]+)/?").matcher(endpoint.toString());
        if (!parts.matches()) {
            throw new SandboxException(INVALID_ARGUMENT, rule);
        }
        try {
            return Destination.parse(parts.group(1), DEFAULT_PORT);
        } catch (ProtocolException e) {
            throw new SandboxException(INVALID_ARGUMENT, rule, e);
        }
    }
}
