package io.agenticsandbox.server.mcp;

import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Tells a client that asked for it that its call still runs, so that it does not give up. */
final class Progress implements AutoCloseable {
    private static final Duration INTERVAL = Duration.ofSeconds(1);

    private final ReentrantLock sending = new ReentrantLock();
    private @Nullable Thread ticker;
    private boolean over;

    private Progress() {}

    static Progress of(Message request, Consumer<JsonObject> client) {
        Progress progress = new Progress();
        Object token = request.params().object("_meta").get("progressToken");
        if (token != null && request.method().equals("tools/call")) {
            progress.ticker = Thread.startVirtualThread(() -> progress.tick(token, client));
        }
        return progress;
    }

    /** No notification follows its return, so none can follow the reply. */
    @Override
    public void close() {
        sending.lock();
        try { over = true; } finally { sending.unlock(); }
        if (ticker != null) {
            ticker.interrupt();
        }
    }

    private void tick(Object token, Consumer<JsonObject> client) {
        try {
            for (int seconds = 1; ; seconds++) {
                Thread.sleep(INTERVAL);
                JsonObject params = new JsonObject()
                        .put("progressToken", token)
                        .put("progress", seconds)
                        .put("message", "Running for " + seconds + " s");
                send(
                        client,
                        new JsonObject()
                                .put("jsonrpc", "2.0")
                                .put("method", "notifications/progress")
                                .put("params", params));
            }
        } catch (InterruptedException callEnded) {
            // Nothing is left to report.
        }
    }

    private void send(Consumer<JsonObject> client, JsonObject notification) {
        sending.lock();
        try {
            if (!over) {
                client.accept(notification);
            }
        } finally {
            sending.unlock();
        }
    }
}
