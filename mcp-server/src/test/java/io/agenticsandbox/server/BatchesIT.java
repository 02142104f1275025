package io.agenticsandbox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Writer;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** JSON-RPC batches, which MCP has in revision 2025-03-26 alone. */
class BatchesIT {
    private static final String BATCHING = "2025-03-26";
    private static final String SESSION = "Mcp-Session-Id";
    private static final String INITIALIZED = "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}";
    private static final String ENDLESS_CALL = """
            {"jsonrpc":"2.0","id":"endless","method":"tools/call","params":{"name":"exec",\
            "arguments":{"command":"sleep infinity","timeout":600},"_meta":{"progressToken":1}}}""";
    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    @TempDir
    static Path state;

    private static Server server;

    @BeforeAll
    static void start() throws Exception {
        Runtimes.require("bubblewrap");
        server = Server.http(state, "--runtime", "bubblewrap", "--pool", "0");
    }

    @AfterAll
    static void stop() throws Exception {
        if (server != null) {
            server.close();
        }
    }

    @Test
    void onStdioProgressPassesAndACancelledMemberIsLeftOut(@TempDir Path own) throws Exception {
        try (Server stdio = Server.start("stdio", own, Map.of(), List.of("--runtime", "bubblewrap", "--pool", "0"))) {
            BufferedReader lines = stdio.process().inputReader(UTF_8);
            send(stdio, initialize(BATCHING));
            assertThat(lines.readLine()).contains(BATCHING);

            send(stdio, batch(INITIALIZED));
            send(stdio, batch(ping(1), ENDLESS_CALL));
            assertThat(lines.readLine()).contains("notifications/progress");
            send(stdio, batch("""
                    {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"endless"}}"""));

            assertThat(outcomes(firstArray(lines))).containsExactly("1 ok");
        }
    }

    @Test
    void onSseTheArrayIsOneEvent() throws Exception {
        try (BufferedReader events = stream(request("/sse"))) {
            String endpoint = nextData(events);
            post(endpoint, initialize(BATCHING));
            assertThat(nextData(events)).contains(BATCHING);

            assertThat(post(endpoint, batch(ping(1), ping(2))).statusCode()).isEqualTo(202);
            assertThat(outcomes(nextData(events))).containsExactly("1 ok", "2 ok");
        }
    }

    @Test
    void eachMemberIsAnsweredOrRefusedByItself() throws Exception {
        String modern = "{\"jsonrpc\":\"2.0\",\"id\":2,\"method\":\"server/discover\"}";
        String unknown = "{\"jsonrpc\":\"2.0\",\"id\":3,\"method\":\"unknown\"}";

        HttpResponse<String> response = post(
                "/mcp",
                batch(initialize(BATCHING), ping(1), modern, unknown, INITIALIZED, "7", batch(ping(4))),
                SESSION,
                sessionOf(BATCHING));

        assertThat(response.statusCode()).isEqualTo(200);
        assertThat(outcomes(response.body()))
                .containsExactly("0 -32600", "1 ok", "2 -32600", "3 -32601", "null -32600", "null -32600");
    }

    @Test
    void notificationsAloneAreAcceptedWithoutABody() throws Exception {
        HttpResponse<String> response = post("/mcp", batch(INITIALIZED, INITIALIZED));

        assertThat(response.statusCode()).isEqualTo(202);
        assertThat(response.body()).isEmpty();
    }

    @Test
    void aStreamEndsWithTheArray() throws Exception {
        String session = sessionOf(BATCHING);
        try (BufferedReader events = stream(request("/mcp")
                .headers(SESSION, session, "Accept", "application/json, text/event-stream")
                .POST(HttpRequest.BodyPublishers.ofString(batch(ping(1), ENDLESS_CALL))))) {
            assertThat(nextData(events)).contains("notifications/progress");
            post("/mcp", """
                    {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"endless"}}""", SESSION, session);

            assertThat(outcomes(firstArray(events))).containsExactly("1 ok");
            assertThat(events.lines()).noneMatch(line -> line.startsWith("data:"));
        }
    }

    @Test
    void aBatchHasOneTo64Messages() throws Exception {
        assertThat(outcomes(post("/mcp", pings(64)).body())).hasSize(64);
        assertRefused(post("/mcp", pings(65)), 413, "too_large: ");
        assertRefused(post("/mcp", pings(0)), 400, "invalid_argument: ");
    }

    @ParameterizedTest
    @ValueSource(strings = {"2024-11-05", "2025-06-18", "2025-11-25", "2026-07-28"})
    void otherRevisionsHaveNone(String revision) throws Exception {
        assertRefused(post("/mcp", pings(1), SESSION, sessionOf(revision)), 400, "unsupported: ");
        assertRefused(post("/mcp", pings(1), "MCP-Protocol-Version", revision), 400, "unsupported: ");
    }

    private static void assertRefused(HttpResponse<String> response, int status, String start) throws IOException {
        assertThat(response.statusCode()).isEqualTo(status);
        assertThat(JsonObject.of(Json.parse(response.body())).object("error").text("message"))
                .startsWith(start);
    }

    /** Each reply's id, then its error code or "ok". Sorted, since JSON-RPC leaves the order open. */
    private static List<String> outcomes(String array) throws IOException {
        return new JsonObject()
                .put("replies", Json.parse(array)).objects("replies").stream()
                        .map(reply -> reply.get("id") + " "
                                + (reply.has("result")
                                        ? "ok"
                                        : reply.object("error").get("code")))
                        .sorted()
                        .toList();
    }

    private static String initialize(String revision) {
        return "{\"jsonrpc\":\"2.0\",\"id\":0,\"method\":\"initialize\",\"params\":{\"protocolVersion\":\"" + revision
                + "\"}}";
    }

    private static String ping(int id) {
        return "{\"jsonrpc\":\"2.0\",\"id\":" + id + ",\"method\":\"ping\"}";
    }

    private static String pings(int count) {
        return batch(IntStream.range(0, count).mapToObj(BatchesIT::ping).toArray(String[]::new));
    }

    private static String batch(String... members) {
        return "[" + String.join(",", members) + "]";
    }

    private static void send(Server stdio, String line) throws IOException {
        Writer input = stdio.process().outputWriter(UTF_8);
        input.write(line + "\n");
        input.flush();
    }

    private static String sessionOf(String revision) throws Exception {
        return post("/mcp", initialize(revision)).headers().firstValue(SESSION).orElseThrow();
    }

    private static HttpResponse<String> post(String path, String body, String... header) throws Exception {
        HttpRequest.Builder request = request(path).POST(HttpRequest.BodyPublishers.ofString(body));
        return HTTP.send(
                (header.length == 0 ? request : request.headers(header)).build(), HttpResponse.BodyHandlers.ofString());
    }

    private static BufferedReader stream(HttpRequest.Builder request) throws Exception {
        InputStream body = HTTP.send(request.build(), HttpResponse.BodyHandlers.ofInputStream())
                .body();
        return new BufferedReader(new InputStreamReader(body, UTF_8));
    }

    private static HttpRequest.Builder request(String path) throws Exception {
        return HttpRequest.newBuilder(server.url().resolve(path)).header("Authorization", "Bearer " + Server.TOKEN);
    }

    private static String nextData(BufferedReader events) {
        return events.lines()
                .filter(line -> line.startsWith("data: "))
                .findFirst()
                .orElseThrow()
                .substring("data: ".length());
    }

    private static String firstArray(BufferedReader linesOrEvents) {
        return linesOrEvents
                .lines()
                .map(line -> line.replaceFirst("^data: ", ""))
                .filter(line -> line.startsWith("["))
                .findFirst()
                .orElseThrow();
    }
}
