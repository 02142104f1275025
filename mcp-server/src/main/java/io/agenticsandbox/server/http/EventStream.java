package io.agenticsandbox.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** MCP's messages as server-sent events. */
record EventStream(HttpServletResponse response) {
    /** Sends a message, or a heartbeat if the message is null. */
    void send(@Nullable Object message) throws IOException {
        write(
                message == null
                        ? Responses.HEARTBEAT_EVENT
                        : Responses.event("message", new String(Json.bytes(message), UTF_8)));
    }

    void sendEndpoint(String path) throws IOException {
        write(Responses.event("endpoint", path));
    }

    private void write(String event) throws IOException {
        Responses.stream(response, Responses.EVENT_STREAM, event);
    }
}
