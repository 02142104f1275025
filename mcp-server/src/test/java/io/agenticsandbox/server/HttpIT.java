package io.agenticsandbox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.StreamableClient;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HttpIT {
    private static final String BEARER = "Authorization: Bearer " + Server.TOKEN;
    private static final String PING = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}";

    @TempDir
    static Path state;

    private static Server server;

    @BeforeAll
    static void start() throws Exception {
        Runtimes.require("bubblewrap");
        server = Server.http(state, "--runtime", "bubblewrap", "--public-host", "sandbox.test");
    }

    @AfterAll
    static void stop() throws Exception {
        if (server != null) {
            server.close();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "sandbox.test, " + Server.TOKEN + ", 200",
        "sandbox.test, wrong, 401",
        "other.test, " + Server.TOKEN + ", 403"
    })
    void theTokenAndThePublicHostComeFromTheSettings(String host, String token, int status) throws Exception {
        try (Socket socket =
                post("/mcp", List.of("Host: " + host, "Authorization: Bearer " + token, "Connection: close"), PING)) {
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .startsWith("HTTP/1.1 " + status);
        }
    }

    @Test
    void namespacesHideEachOther() throws Exception {
        Client ada = new StreamableClient(server.url(), "ada");
        Client bob = new StreamableClient(server.url(), "bob");
        String id = ada.call("run_code", "code", "mine = 1", "sandbox", "same").text("sandbox");

        assertThat(bob.refusal("exec", "command", "true", "sandbox", id)).startsWith("not_found: ");
        assertThat(bob.call("run_code", "code", "'mine' in dir()", "sandbox", "same")
                        .text("result"))
                .isEqualTo("False");
    }

    @Test
    void aCallerWithoutASessionIsToldToPassTheId() throws Exception {
        Client client = new StreamableClient(server.url(), "");
        JsonObject first = client.call("run_code", "code", "kept = 1");

        assertThat(first.strings("notices")).singleElement().asString().contains(first.text("sandbox"));
        assertThat(client.call("run_code", "code", "kept", "sandbox", first.text("sandbox"))
                        .text("result"))
                .isEqualTo("1");
    }

    @ParameterizedTest
    @CsvSource({
        "namespace&sandbox, This connection has no session",
        "other=%zz, This connection has no session",
        "sandbox=%zz, not URL-encoded"
    })
    void onlyTheValuesOfItsOwnParametersCount(String query, String expected) throws Exception {
        String call = """
                {"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"exec","arguments":{"command":"true"}}}""";
        try (Socket socket = post("/mcp?" + query, List.of("Host: localhost", BEARER, "Connection: close"), call)) {
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .contains(expected);
        }
    }

    @Test
    void closingTheResponseKillsTheWork() throws Exception {
        Client client = new StreamableClient(server.url(), "leaver");
        String call = """
                {"jsonrpc":"2.0","id":1,"method":"tools/call",
                 "params":{"name":"exec","arguments":{"command":["tail","-f","/dev/null"],"timeout":600}}}""";
        try (Socket unused =
                post("/mcp?namespace=leaver", List.of("Host: localhost", BEARER, "Accept: text/event-stream"), call)) {
            client.shell("until pgrep -x tail; do sleep 0.05; done");
        }
        Eventually.holds(
                () -> assertThat(client.shell("pgrep -c -x tail || true")).isEqualTo("0\n"));
    }

    private static Socket post(String path, List<String> headers, String body) throws Exception {
        Socket socket =
                new Socket(InetAddress.getLoopbackAddress(), server.url().getPort());
        String request = "POST " + path + " HTTP/1.1\r\n" + String.join("\r\n", headers) + "\r\nContent-Length: "
                + body.length() + "\r\n\r\n" + body;
        socket.getOutputStream().write(request.getBytes(UTF_8));
        return socket;
    }
}
