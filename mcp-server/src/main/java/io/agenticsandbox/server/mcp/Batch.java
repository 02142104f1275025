package io.agenticsandbox.server.mcp;

import io.agenticsandbox.schema.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;

/** Collects the replies to a batch's members into one JSON-RPC response array. */
final class Batch {
    private final Consumer<Object> client;
    private final List<Thread> workers = new ArrayList<>();
    private final Queue<Object> replies = new ConcurrentLinkedQueue<>();

    Batch(Consumer<Object> client) {
        this.client = client;
    }

    void include(Thread worker) {
        workers.add(worker);
    }

    /** Buffers a reply, but sends a progress notification immediately. */
    void send(Object message) {
        if (JsonObject.of(message).has("method")) {
            client.accept(message);
        } else {
            replies.add(message);
        }
    }

    boolean needsAnswer() {
        return !workers.isEmpty() || !replies.isEmpty();
    }

    /** Waits for every member. An interrupt cancels them all. */
    void answer() {
        try {
            for (Thread worker : workers) {
                worker.join();
            }
        } catch (InterruptedException cancelled) {
            workers.forEach(Thread::interrupt);
            return;
        }
        // Cancelled requests have no replies, and JSON-RPC forbids an empty array.
        if (!replies.isEmpty()) {
            client.accept(List.copyOf(replies));
        }
    }
}
