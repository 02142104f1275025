package io.agenticsandbox.server.http;

import static io.agenticsandbox.server.testing.InProcessServer.nextData;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.FakeSandboxes;
import io.agenticsandbox.server.testing.InProcessServer;
import java.io.BufferedReader;
import java.net.Socket;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class HttpServerTest {
    private static final String BEARER = "Authorization: Bearer " + InProcessServer.TOKEN;
    private static final String PING = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}";
    private static final String INITIALIZE = PING.replace("ping", "initialize");
    private static final String SESSION = "Mcp-Session-Id";

    @RegisterExtension
    final InProcessServer server = new InProcessServer();

    @ParameterizedTest
    @CsvSource({
        "/mcp, localhost, , true, 200",
        "/mcp, sandbox.test, https://sandbox.test, true, 200",
        "/mcp, localhost, , false, 401",
        "/sse, localhost, , false, 401",
        "/healthz, localhost, , false, 200",
        "/mcp, rebound.test, , true, 403",
        "/healthz, rebound.test, , false, 403",
        "/mcp, localhost, http://other.test, true, 403",
        "/mcp, localhost, null, true, 403",
        "/nothing, localhost, , true, 404"
    })
    void tokenOriginAndHostAreChecked(String path, String host, String origin, boolean token, int status)
            throws Exception {
        List<String> headers =
                new ArrayList<>(List.of("Host: " + host, token ? BEARER : BEARER + "0", "Connection: close"));
        if (origin != null) {
            headers.add("Origin: " + origin);
        }
        try (Socket socket = server.postRaw(path, headers, PING)) {
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .startsWith("HTTP/1.1 " + status)
                    .doesNotContain("\tat ");
        }
    }

    @Test
    void aSessionBelongsToItsNamespaceAndEndsOnDelete() throws Exception {
        String id = server.send("POST", "/mcp?namespace=ada", INITIALIZE)
                .headers()
                .firstValue(SESSION)
                .orElseThrow();

        assertThat(server.send("POST", "/mcp?namespace=bob", PING, SESSION, id).statusCode())
                .isEqualTo(404);
        assertThat(server.send("POST", "/mcp?namespace=ada", PING, SESSION, id).statusCode())
                .isEqualTo(200);
        assertThat(server.fake.callsOf("Session.close")).isEmpty();
        assertThat(server.send("DELETE", "/mcp?namespace=ada", "", SESSION, id).statusCode())
                .isEqualTo(200);
        assertThat(server.fake.callsOf("Session.close")).hasSize(1);
        assertThat(server.send("POST", "/mcp?namespace=ada", PING, SESSION, id).statusCode())
                .isEqualTo(404);
    }

    @Test
    void theNamespaceHeaderWinsOverTheQuery() throws Exception {
        server.send(
                "POST",
                "/mcp?namespace=chosen&sandbox=caf%C3%A9",
                PING,
                "Sandbox-Namespace",
                "confined",
                "Sandbox-Lease",
                "mine");

        SessionOptions options = (SessionOptions)
                server.fake.callsOf("Sandboxes.session").getFirst().getFirst();
        assertThat(options.namespace()).isEqualTo("confined");
        assertThat(options.defaultSandbox()).contains("café");
        assertThat(options.lease()).contains("mine");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/mcp", "/api/v1/sandboxes"})
    void anEmptyNamespaceHeaderIsRefused(String path) throws Exception {
        HttpResponse<String> response = server.send("POST", path + "?namespace=chosen", PING, "Sandbox-Namespace", "");

        assertThat(response.statusCode()).isEqualTo(400);
        assertThat(response.body()).contains("Sandbox-Namespace has no value");
        assertThat(server.fake.callsOf("Sandboxes.session")).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"true, false, 200, ok", "false, false, 503, not_ready", "true, true, 503, draining"})
    void onlyReadinessFailsWhileTheServerDrainsOrIsNotReady(boolean ready, boolean draining, int code, String status)
            throws Exception {
        server.fake.gives("Sandboxes.isReady", ready);
        server.fake.gives("Sandboxes.isDraining", draining);

        HttpResponse<String> response = server.send("GET", "/readyz", "");

        assertThat(response.statusCode()).isEqualTo(code);
        assertThat(response.body()).isEqualTo("{\"status\":\"" + status + "\"}\n");
        assertThat(server.send("GET", "/healthz", "").statusCode()).isEqualTo(200);
    }

    @Test
    void aTenantOverItsRateIsToldWhenToRetry() throws Exception {
        server.fake.on("Sandboxes.countRequest", arguments -> {
            throw new SandboxException(ErrorCode.QUOTA_EXCEEDED, "Too fast.");
        });

        HttpResponse<String> response = server.send("POST", "/mcp", PING);

        assertThat(response.statusCode()).isEqualTo(429);
        assertThat(response.headers().firstValue("Retry-After")).contains("1");
        assertThat(response.body()).contains("quota_exceeded: Too fast.");
    }

    @ParameterizedTest
    @CsvSource({"exec, 200, done", "read_file, 400, -32020"})
    void modernHeadersMustAgreeWithTheBody(String name, int status, String expected) throws Exception {
        HttpResponse<String> response = server.send(
                "POST",
                "/mcp",
                """
                {"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"exec","arguments":{"command":"true"},
                 "_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",
                          "io.modelcontextprotocol/clientCapabilities":{}}}}""",
                "MCP-Protocol-Version",
                "2026-07-28",
                "Mcp-Method",
                "tools/call",
                "Mcp-Name",
                name);

        assertThat(response.body()).contains(expected);
        assertThat(response.statusCode()).isEqualTo(status);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/mcp", "/api/v1/sandboxes/a/exec"})
    void aLargeBodyHoldsItsRoomUntilItsCallEndsAndSmallOnesPass(String path) throws Exception {
        CountDownLatch running = new CountDownLatch(1);
        CountDownLatch mayEnd = new CountDownLatch(1);
        server.fake.on("Sandbox.run", arguments -> {
            running.countDown();
            mayEnd.await();
            return FakeSandboxes.result("done");
        });
        String large = exec(path, InProcessServer.BODY_BUDGET_BYTES * 2 / 3);
        FutureTask<HttpResponse<String>> first = new FutureTask<>(() -> server.send("POST", path, large));
        Thread.startVirtualThread(first);
        running.await();

        HttpResponse<String> second = server.send("POST", path, large);
        assertThat(second.statusCode()).isEqualTo(503);
        assertThat(second.body()).contains("not_ready");
        assertThat(server.send("POST", "/mcp", PING).statusCode()).isEqualTo(200);

        mayEnd.countDown();
        assertThat(first.get().body()).contains("done");
        assertThat(server.fake.callsOf("Sandbox.run")).hasSize(1);
        // The room is released just after the response is sent.
        Eventually.holds(
                () -> assertThat(server.send("POST", path, large).body()).contains("done"));
    }

    @Test
    void onSseABodyIsReleasedWhetherItsCallRunsOrIsRefused() throws Exception {
        String large = exec("/mcp", InProcessServer.BODY_BUDGET_BYTES * 2 / 3);
        try (BufferedReader events = server.stream("GET", "/sse", "")) {
            String endpoint = nextData(events);
            for (String body : List.of(large, large + "broken", large.replace("\"id\":7", "\"x\":7"), large)) {
                Eventually.holds(
                        () -> assertThat(server.send("POST", endpoint, body).statusCode())
                                .isEqualTo(body.endsWith("broken") ? 400 : 202));
            }
            assertThat(List.of(nextData(events), nextData(events))).allMatch(reply -> reply.contains("done"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/mcp", "/api/v1/sandboxes/a/exec"})
    void aBodyOverTheWholeBudgetIsTooLarge(String path) throws Exception {
        HttpResponse<String> response = server.send("POST", path, exec(path, 4 * InProcessServer.BODY_BUDGET_BYTES));

        assertThat(response.statusCode()).isEqualTo(413);
        assertThat(response.body()).contains("too_large", "must fit the server's memory");
    }

    private static String exec(String path, int stdinBytes) {
        String arguments = "{\"command\":\"cat\",\"stdin\":\"" + "x".repeat(stdinBytes) + "\"}";
        return path.equals("/mcp")
                ? "{\"jsonrpc\":\"2.0\",\"method\":\"tools/call\",\"params\":{\"name\":\"exec\",\"arguments\":"
                        + arguments + "},\"id\":7}"
                : arguments;
    }
}
