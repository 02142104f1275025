package io.agenticsandbox.server.e2b;

import io.agenticsandbox.schema.ConnectFrame;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.web.Responses;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * One call in the Connect protocol, with JSON messages.
 *
 * @param stillAllowed false once its token has been revoked
 */
record RpcCall(E2bCall http, String method, BooleanSupplier stillAllowed) {
    private static final String STREAM_TYPE = "application/connect+json";
    private static final int MAX_FRAME_BYTES = 4 << 20;

    /** Sends the messages of a stream. */
    interface Streamer {
        void run() throws IOException, InterruptedException;
    }

    Optional<Duration> timeout() {
        return http.header("Connect-Timeout-Ms")
                .map(text -> E2bCall.parseNumber("Connect-Timeout-Ms", text))
                .filter(millis -> millis > 0)
                .map(Duration::ofMillis);
    }

    /** The next message of a streamed request. */
    Optional<JsonObject> receive() {
        try {
            return ConnectFrame.read(http.request().getInputStream(), MAX_FRAME_BYTES)
                    .map(ConnectFrame::message);
        } catch (IOException e) {
            throw new E2bException(400, "The request is no stream of JSON frames: " + e.getMessage());
        }
    }

    /** Receives the request's only message. Reads to the end, so that the connection can be reused. */
    JsonObject receiveOne() {
        Optional<JsonObject> message = receive();
        if (message.isEmpty() || receive().isPresent()) {
            throw new E2bException(400, "The request must have one message.");
        }
        return message.get();
    }

    void send(JsonObject message) throws IOException {
        Responses.stream(http.response(), STREAM_TYPE, new ConnectFrame(false, message).bytes());
    }

    /** Streams the response. An error is sent in the last frame. */
    void stream(Streamer streamer) throws IOException, InterruptedException {
        JsonObject last = new JsonObject();
        try {
            streamer.run();
        } catch (RuntimeException e) {
            last.put("error", E2bException.of(e).asRpcError());
        }
        Responses.stream(http.response(), STREAM_TYPE, new ConnectFrame(true, last).bytes());
    }

    /**
     * Returns how long a stream may wait before its next keepalive. Throws after the timeout or if the token is
     * revoked.
     */
    Duration nextWait(Instant began) {
        if (!stillAllowed.getAsBoolean()) {
            throw new E2bException(401, "The API key has been revoked.");
        }
        Duration left = timeout()
                .map(time -> Duration.between(Instant.now(), began.plus(time)))
                .orElse(Responses.HEARTBEAT);
        if (!left.isPositive()) {
            throw new E2bException(408, "The call reached its timeout");
        }
        return Collections.min(List.of(left, Responses.HEARTBEAT));
    }
}
