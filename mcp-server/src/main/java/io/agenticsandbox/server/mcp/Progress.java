package io.agenticsandbox.server.mcp;

import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Sends progress notifications to a client that requested them: the call's output, or a sign that it still runs. */
final class Progress implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofSeconds(1);

    private final ReentrantLock sending = new ReentrantLock();
    private final @Nullable Object token;
    private final Consumer<Object> client;
    private final @Nullable Thread ticker;
    private volatile int sent;
    private boolean over;

    Progress(Message request, Consumer<Object> client) {
        this.token = request.method().equals("tools/call")
                ? request.params().object("_meta").get("progressToken")
                : null;
        this.client = client;
        this.ticker = token == null ? null : Thread.startVirtualThread(this::tick);
    }

    Optional<Consumer<String>> listener() {
        return token == null ? Optional.empty() : Optional.of(this::send);
    }

    /** Stops the notifications. None is sent after this method returns, so none can follow the reply. */
    @Override
    public void close() {
        sending.lock();
        try {
            over = true;
        } finally {
            sending.unlock();
        }
        if (ticker != null) {
            ticker.interrupt();
        }
    }

    private void tick() {
        try {
            for (int seconds = 1; ; seconds++) {
                int before = sent;
                Thread.sleep(INTERVAL);
                if (sent == before) {
                    send("Running for " + seconds + " s");
                }
            }
        } catch (InterruptedException callEnded) {
            // Nothing is left to report.
        }
    }

    private void send(String message) {
        sending.lock();
        try {
            if (!over) {
                int number = sent + 1;
                sent = number;
                JsonObject params = new JsonObject()
                        .put("progressToken", token)
                        .put("progress", number)
                        .put("message", message);
                client.accept(new JsonObject()
                        .put("jsonrpc", "2.0")
                        .put("method", "notifications/progress")
                        .put("params", params));
            }
        } finally {
            sending.unlock();
        }
    }
}
