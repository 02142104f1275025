package io.agenticsandbox.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A response of server-sent events. A closed connection shows only when it is written to, hence the heartbeats. */
final class EventStream {
    static final String MEDIA_TYPE = "text/event-stream";
    static final Duration HEARTBEAT = Duration.ofSeconds(1);

    private final OutputStream output;

    EventStream(HttpServletResponse response) throws IOException {
        response.setContentType(MEDIA_TYPE);
        response.setHeader("Cache-Control", "no-cache");
        response.setHeader("X-Accel-Buffering", "no");
        output = response.getOutputStream();
    }

    /** Sends a message, or with none a heartbeat. */
    void send(@Nullable JsonObject message) throws IOException {
        write(
                message == null
                        ? ": alive\n\n"
                        : "event: message\ndata: " + new String(Json.bytes(message), UTF_8) + "\n\n");
    }

    void sendEndpoint(String path) throws IOException {
        write("event: endpoint\ndata: " + path + "\n\n");
    }

    private void write(String event) throws IOException {
        output.write(event.getBytes(UTF_8));
        output.flush();
    }
}
