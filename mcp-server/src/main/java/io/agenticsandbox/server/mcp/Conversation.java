package io.agenticsandbox.server.mcp;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.tools.Caller;
import io.agenticsandbox.server.web.RequestBody;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One client's requests in flight, each on a virtual thread that a cancel interrupts. */
public final class Conversation implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Conversation.class);
    private static final String CLIENT_INFO = "io.modelcontextprotocol/clientInfo";

    private final McpService service;
    private final Caller caller;
    private final Map<Thread, Object> inFlight = new ConcurrentHashMap<>();
    private volatile String revision = Message.BATCHING_REVISION;
    private volatile String clientName = "";

    Conversation(McpService service, Caller caller) {
        this.service = service;
        this.caller = caller;
    }

    /** Returns the message, or an error if the client's MCP revision does not support this kind of message. */
    public Message admit(Message message) {
        return message.under(revision);
    }

    /**
     * Handles a message without blocking, and closes the body when it is no longer needed. The client receives JSON
     * objects, or one list of objects for a batch.
     */
    public void accept(Message message, RequestBody body, Consumer<Object> client) {
        if (accept(message, message.isModern(), client, body::close).isEmpty()) {
            body.close();
        }
    }

    /**
     * Handles a message for a transport that knows the protocol era and must be told when a request ends, answered or
     * not. Returns the thread that handles the request or batch. Interrupting the thread cancels the work.
     */
    public Optional<Thread> accept(Message received, boolean modern, Consumer<Object> client, Runnable whenOver) {
        Message message = admit(received);
        if (message.refusal() != null) {
            client.accept(message.refusal().replyTo(message.id()));
        } else if (!message.batch().isEmpty()) {
            Batch batch = new Batch(client);
            message.batch()
                    .forEach(member -> accept(member, member.isModern(), batch::send, () -> {})
                            .ifPresent(batch::include));
            if (batch.needsAnswer()) {
                return Optional.of(start(batch, batch::answer, whenOver));
            }
        } else if (message.isRequest()) {
            if (!modern && message.method().equals("initialize")) {
                revision = LegacyEra.agreedRevision(message);
                clientName = message.params().object("clientInfo").text("name");
            }
            return Optional.of(start(
                    requireNonNull(message.id()),
                    () -> answer(message, modern, client).ifPresent(client),
                    whenOver));
        } else if (message.method().equals("notifications/cancelled")) {
            inFlight.forEach((worker, id) -> {
                if (id.equals(message.params().get("requestId"))) {
                    worker.interrupt();
                }
            });
        }
        return Optional.empty();
    }

    /** Gives the requests in flight some time to be answered. */
    public void drain(Duration patience) throws InterruptedException {
        long deadline = System.nanoTime() + patience.toNanos();
        for (Thread worker : inFlight.keySet()) {
            worker.join(Duration.ofNanos(deadline - System.nanoTime()));
        }
    }

    /** Cancels what is in flight, and ends the session. */
    @Override
    public void close() {
        inFlight.keySet().forEach(Thread::interrupt);
        caller.session().close();
    }

    private Thread start(Object id, Runnable work, Runnable whenOver) {
        Thread worker = Thread.ofVirtual().unstarted(() -> {
            try {
                work.run();
            } finally {
                inFlight.remove(Thread.currentThread());
                whenOver.run();
            }
        });
        inFlight.put(worker, id);
        worker.start();
        return worker;
    }

    /** A cancelled request gets no reply. */
    private Optional<JsonObject> answer(Message request, boolean modern, Consumer<Object> client) {
        try (Progress progress = new Progress(request, client)) {
            Caller followed = caller.withProgress(progress.listener())
                    .withClient(
                            modern
                                    ? request.params()
                                            .object("_meta")
                                            .object(CLIENT_INFO)
                                            .text("name")
                                    : clientName);
            return Optional.of(
                    modern
                            ? service.modernEra().answer(request, followed)
                            : LegacyEra.answer(service, request, followed));
        } catch (InterruptedException cancelled) {
            return Optional.empty();
        } catch (RpcError e) {
            return Optional.of(e.replyTo(request.id()));
        } catch (RuntimeException | OutOfMemoryError e) {
            LOG.error("{} failed", request.method(), e);
            return Optional.of(new RpcError(
                            RpcError.INTERNAL_ERROR, INTERNAL, "The server failed; its log has the cause. Try again.")
                    .replyTo(request.id()));
        }
    }
}
