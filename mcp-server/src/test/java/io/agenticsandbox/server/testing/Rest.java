package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Map;
import java.util.stream.Stream;

/** The REST API with one token, and perhaps more headers. */
public record Rest(URI server, String token, Map<String, String> headers) {
    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    public record Answer(int status, String text) {
        /** Of a request that must have succeeded. */
        public JsonObject json() throws IOException {
            assertThat(status).as(text).isBetween(200, 299);
            return text.isEmpty() ? new JsonObject() : JsonObject.of(Json.parse(text));
        }

        /** The status, the code and the message of one that must have been refused. */
        public String refusal() throws IOException {
            assertThat(status).as(text).isGreaterThan(399);
            JsonObject error = JsonObject.of(Json.parse(text)).object("error");
            return status + " " + error.text("code") + ": " + error.text("message");
        }
    }

    public static Rest of(Server server) throws Exception {
        return new Rest(server.url(), Server.TOKEN, Map.of());
    }

    public Rest as(String other) {
        return new Rest(server, other, headers);
    }

    public Rest with(String header, String value) {
        return new Rest(server, token, Map.of(header, value));
    }

    /** A path that starts with /../ is outside the API's root. */
    public <T> HttpResponse<T> send(
            String method, String path, HttpRequest.BodyPublisher body, HttpResponse.BodyHandler<T> handler)
            throws IOException, InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(
                        server.resolve(path.startsWith("/../") ? path.substring(3) : "/api/v1" + path))
                .method(method, body)
                .header("Authorization", "Bearer " + token);
        headers.forEach(request::header);
        return HTTP.send(request.build(), handler);
    }

    public Answer send(String method, String path, String body) throws IOException, InterruptedException {
        HttpResponse<String> response =
                send(method, path, HttpRequest.BodyPublishers.ofString(body), HttpResponse.BodyHandlers.ofString());
        return new Answer(response.statusCode(), response.body());
    }

    public Answer get(String path) throws IOException, InterruptedException {
        return send("GET", path, "");
    }

    /** Single quotes stand for double ones. */
    public Answer post(String path, String body) throws IOException, InterruptedException {
        return send("POST", path, body.replace('\'', '"'));
    }

    public Answer delete(String path) throws IOException, InterruptedException {
        return send("DELETE", path, "");
    }

    public Stream<String> lines(String method, String path, String body) throws IOException, InterruptedException {
        return send(method, path, HttpRequest.BodyPublishers.ofString(body), HttpResponse.BodyHandlers.ofLines())
                .body();
    }

    /** Waits until it runs, and gives its id. */
    public String create(String body) throws IOException, InterruptedException {
        String id = post("/sandboxes", body).json().text("id");
        JsonObject waited = get("/sandboxes/" + id + "/wait?timeout=1h").json();
        assertThat(waited.flag("ready")).as(waited.toString()).isTrue();
        return id;
    }

    public String state(String sandbox) throws IOException, InterruptedException {
        return get("/sandboxes/" + sandbox).json().text("state");
    }

    public JsonObject exec(String sandbox, String command) throws IOException, InterruptedException {
        return send("POST", "/sandboxes/" + sandbox + "/exec", Json.text(Map.of("command", command, "timeout", 600)))
                .json();
    }

    /** The output of a command that must succeed. */
    public String shell(String sandbox, String command) throws IOException, InterruptedException {
        JsonObject result = exec(sandbox, command);
        assertThat(result.get("exit_code")).as(result.toString()).isEqualTo(0);
        return result.text("stdout");
    }

    public JsonObject python(String sandbox, String code) throws IOException, InterruptedException {
        return send("POST", "/sandboxes/" + sandbox + "/code", Json.text(Map.of("code", code, "timeout", 600)))
                .json();
    }
}
