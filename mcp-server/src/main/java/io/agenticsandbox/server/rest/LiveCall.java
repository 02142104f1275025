package io.agenticsandbox.server.rest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.server.web.Responses;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** A call that streams its output as server-sent events, and is cancelled when the client disconnects. */
final class LiveCall {
    private static final int MAX_WAITING = 16;

    /** Sends named events, blocking while the client is slow. Returns the data of the final event. */
    interface Job {
        Object run(BiConsumer<String, Object> events) throws InterruptedException;
    }

    private record Piece(String name, Object data, @Nullable SandboxException failure) {}

    private LiveCall() {}

    /**
     * Streams the job. An error before the first event sets the HTTP status. A later error is sent as an `error`
     * event.
     */
    static void stream(RestCall call, Job job) throws IOException, InterruptedException {
        BlockingQueue<Piece> pieces = new ArrayBlockingQueue<>(MAX_WAITING);
        Thread worker = Thread.startVirtualThread(() -> work(job, pieces));
        try {
            for (boolean isOver = false; !isOver && call.stillAllowed().getAsBoolean(); ) {
                Piece piece = pieces.poll(Responses.HEARTBEAT.toMillis(), TimeUnit.MILLISECONDS);
                if (piece != null && piece.failure() != null && !call.response().isCommitted()) {
                    throw piece.failure();
                }
                Responses.stream(
                        call.response(),
                        Responses.EVENT_STREAM,
                        piece == null
                                ? Responses.HEARTBEAT_EVENT
                                : Responses.event(piece.name(), new String(RestJson.bytes(piece.data()), UTF_8)));
                isOver = piece != null && piece.name().matches("result|error");
            }
        } finally {
            worker.interrupt();
            // A cancelled job may still be sending.
            while (!worker.join(Duration.ofMillis(20))) {
                pieces.clear();
            }
        }
    }

    private static void work(Job job, BlockingQueue<Piece> pieces) {
        try {
            put(pieces, new Piece("result", job.run((name, data) -> put(pieces, new Piece(name, data, null))), null));
        } catch (InterruptedException clientGone) {
            // The client has disconnected, so there is no one to report to.
        } catch (RuntimeException | OutOfMemoryError e) {
            SandboxException refusal = RestErrors.coded(e);
            put(pieces, new Piece("error", RestErrors.body(refusal.code(), refusal.getMessage()), refusal));
        }
    }

    private static void put(BlockingQueue<Piece> pieces, Piece piece) {
        try {
            pieces.put(piece);
        } catch (InterruptedException clientGone) {
            Thread.currentThread().interrupt();
        }
    }
}
