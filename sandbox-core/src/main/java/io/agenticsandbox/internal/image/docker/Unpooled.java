package io.agenticsandbox.internal.image.docker;

import com.github.dockerjava.transport.DockerHttpClient;
import java.io.IOException;

/**
 * Gives each request its own connection. The client's pool never shrinks after a burst, and never checks a connection,
 * so after a restart of the engine each one in it would fail a request.
 */
record Unpooled(DockerHttpClient http) implements DockerHttpClient {
    @Override
    public Response execute(Request request) {
        return http.execute(
                Request.builder().from(request).putHeader("Connection", "close").build());
    }

    @Override
    public void close() throws IOException {
        http.close();
    }
}
