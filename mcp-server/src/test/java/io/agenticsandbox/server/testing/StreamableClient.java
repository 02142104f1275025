package io.agenticsandbox.server.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** A client that POSTs each message by itself, with no session. */
public final class StreamableClient extends Client {
    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    private final URI endpoint;

    private final String token;

    public StreamableClient(URI server, String namespace) {
        this(server, namespace, Server.TOKEN);
    }

    public StreamableClient(URI server, String namespace, String token) {
        this.token = token;
        this.endpoint = server.resolve("/mcp?namespace=" + URLEncoder.encode(namespace, UTF_8));
    }

    @Override
    public void send(JsonObject message) {
        HttpRequest request = HttpRequest.newBuilder(endpoint)
                .header("Authorization", "Bearer " + token)
                .header("Accept", "application/json")
                .POST(HttpRequest.BodyPublishers.ofByteArray(Json.bytes(message)))
                .build();
        Thread.startVirtualThread(() -> {
            try {
                receive(JsonObject.of(Json.parse(HTTP.send(request, HttpResponse.BodyHandlers.ofByteArray())
                        .body())));
            } catch (IOException | InterruptedException e) {
                failAll(e);
            }
        });
    }
}
