package io.agenticsandbox.server.mcp;

import static io.agenticsandbox.server.testing.InProcessServer.nextData;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.http.Services;
import io.agenticsandbox.server.stdio.StdioTransport;
import io.agenticsandbox.server.testing.InProcessServer;
import io.agenticsandbox.server.web.BodyBudget;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.net.http.HttpResponse;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import java.util.concurrent.SynchronousQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** JSON-RPC batches, which MCP has in revision 2025-03-26 alone. */
@Timeout(60)
class BatchesTest {
    private static final String BATCHING = "2025-03-26";
    private static final String SESSION = "Mcp-Session-Id";
    private static final String INITIALIZED = "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}";
    private static final String ENDLESS_CALL = """
            {"jsonrpc":"2.0","id":"endless","method":"tools/call","params":{"name":"exec",\
            "arguments":{"command":"sleep infinity","timeout":600},"_meta":{"progressToken":1}}}""";

    @RegisterExtension
    final InProcessServer server = new InProcessServer();

    @BeforeEach
    void runUntilCancelled() {
        server.fake.on("Sandbox.run", arguments -> new SynchronousQueue<>().take());
    }

    @Test
    void onStdioProgressPassesAndACancelledMemberIsLeftOut() throws Exception {
        Services services = server.fake.services(BodyBudget.ofHeap());
        Pipe input = Pipe.open();
        Pipe output = Pipe.open();
        FutureTask<Boolean> serving = new FutureTask<>(() -> {
            new StdioTransport(
                            Channels.newInputStream(input.source()),
                            Channels.newOutputStream(output.sink()),
                            services.bodies())
                    .serve(services.mcp().converse(SessionOptions.defaults(), Optional.empty()));
            return true;
        });
        Thread.startVirtualThread(serving);
        try (Writer stdio = Channels.newWriter(input.sink(), UTF_8);
                BufferedReader lines = new BufferedReader(Channels.newReader(output.source(), UTF_8))) {
            send(stdio, initialize(BATCHING));
            assertThat(lines.readLine()).contains(BATCHING);

            send(stdio, batch(INITIALIZED));
            send(stdio, batch(ping(1), ENDLESS_CALL));
            assertThat(lines.readLine()).contains("notifications/progress");
            send(stdio, batch("""
                    {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"endless"}}"""));

            assertThat(outcomes(firstArray(lines))).containsExactly("1 ok");
        }
        assertThat(serving.get()).isTrue();
    }

    @Test
    void onSseTheArrayIsOneEvent() throws Exception {
        try (BufferedReader events = server.stream("GET", "/sse", "")) {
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
        try (BufferedReader events = server.stream(
                "POST",
                "/mcp",
                batch(ping(1), ENDLESS_CALL),
                SESSION,
                session,
                "Accept",
                "application/json, text/event-stream")) {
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
        return batch(IntStream.range(0, count).mapToObj(BatchesTest::ping).toArray(String[]::new));
    }

    private static String batch(String... members) {
        return "[" + String.join(",", members) + "]";
    }

    private static void send(Writer stdio, String line) throws IOException {
        stdio.write(line + "\n");
        stdio.flush();
    }

    private String sessionOf(String revision) throws Exception {
        return post("/mcp", initialize(revision)).headers().firstValue(SESSION).orElseThrow();
    }

    private HttpResponse<String> post(String path, String body, String... header) throws Exception {
        return server.send("POST", path, body, header);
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
