package io.agenticsandbox.examples;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The same calls from every SDK, on every transport of both protocol eras. */
@ParameterizedClass(name = "{0} {1} {2}")
@MethodSource("connections")
class SdkClientsIT {
    @TempDir
    static Path folder;

    private static HttpServer server;
    private static SdkClient client;
    private static Map<String, Object> sandboxArgument;

    @Parameter(0)
    Sdk sdk;

    @Parameter(1)
    Era era;

    @Parameter(2)
    Transport transport;

    static Stream<Arguments> connections() {
        return Stream.of(Sdk.values())
                .flatMap(sdk -> Stream.of(
                        Arguments.of(sdk, Era.LEGACY, Transport.STDIO),
                        Arguments.of(sdk, Era.LEGACY, Transport.STREAMABLE_HTTP),
                        Arguments.of(sdk, Era.LEGACY, Transport.SSE),
                        Arguments.of(sdk, Era.MODERN, Transport.STDIO),
                        Arguments.of(sdk, Era.MODERN, Transport.STREAMABLE_HTTP)));
    }

    @BeforeAll
    static void startServer() throws Exception {
        Prerequisites.bubblewrap();
        server = HttpServer.withToken(folder);
    }

    @AfterAll
    static void stopServer() {
        if (server != null) {
            server.close();
        }
    }

    @BeforeParameterizedClassInvocation
    static void connect(Sdk sdk, Era era, Transport transport) throws Exception {
        client = null;
        Path own = Files.createTempDirectory(folder, "client");
        List<String> target = switch (transport) {
            case STDIO -> Checkout.server("stdio", own.resolve("state"));
            case STREAMABLE_HTTP -> List.of(server.url("/mcp"));
            case SSE -> List.of(server.url("/sse"));
        };
        client = sdk.connect(era, transport, target, own.resolve("client.log"));
        sandboxArgument = Map.of();
        boolean hasNoSession = era == Era.MODERN && transport == Transport.STREAMABLE_HTTP;
        if (hasNoSession) {
            sandboxArgument = Map.of(
                    "sandbox",
                    call("exec", Map.of("command", "true")).path("sandbox").asText());
        }
    }

    @AfterParameterizedClassInvocation
    static void disconnect() throws Exception {
        if (client != null) {
            client.close();
        }
    }

    @Test
    void agreesOnAVersionOfItsEraAndListsTheTools() {
        assertThat(client.protocolVersion()).matches(era == Era.MODERN ? "2026-07-28" : "202[45]-\\d\\d-\\d\\d");
        assertThat(client.toolNames()).contains("run_code", "exec", "read_file", "write_file", "spawn_child");
    }

    @Test
    void keepsStateBetweenCalls() throws Exception {
        JsonNode first = call("run_code", Map.of("code", "count = 41"));
        JsonNode second = call("run_code", Map.of("code", "count + 1"));

        assertThat(second.path("result").asText()).isEqualTo("42");
        assertThat(second.path("sandbox").asText())
                .startsWith("sb_")
                .isEqualTo(first.path("sandbox").asText());
    }

    @Test
    void carriesTextToAFileAndAChildUnchanged() throws Exception {
        String text = "naïve 日本語 🙂\n\ndata: not an event\r\n";
        call("write_file", Map.of("path", "note.txt", "content", text));

        assertThat(call("read_file", Map.of("path", "note.txt")).path("content").asText())
                .isEqualTo(text);
        assertThat(call("spawn_child", Map.of("command", "cat note.txt"))
                        .at("/children/0/stdout")
                        .asText())
                .isEqualTo(text);
    }

    @Test
    void tellsFailingCodeFromAFailedCall() throws Exception {
        JsonNode raised = call("run_code", Map.of("code", "1 / 0"));
        JsonNode refused =
                start("read_file", Map.of("path", "absent.txt")).reply().get(2, MINUTES);

        assertThat(raised.at("/exception/name").asText()).isEqualTo("ZeroDivisionError");
        assertThat(refused.path("isError").asBoolean()).isTrue();
        assertThat(refused.at("/content/0/text").asText()).startsWith("not_found:");
    }

    @Test
    void reportsProgressOnALongCallAndStopsItsWorkWhenCancelled() throws Exception {
        SdkClient.Call sleeping = start("exec", Map.of("command", "echo $$ > pid; exec sleep 600", "timeout", 600));
        assertThat(sleeping.firstProgress()).succeedsWithin(2, MINUTES);
        assertSucceeds("until [ -s pid ]; do sleep 0.1; done; test -d /proc/$(cat pid)");

        if (sdk.canCancel(era)) {
            sleeping.cancel().run();
            assertSucceeds("while [ -d /proc/$(cat pid) ]; do sleep 0.1; done");
        } else {
            assertSucceeds("kill $(cat pid)");
            assertThat(sleeping.reply()
                            .get(2, MINUTES)
                            .at("/structuredContent/exit_code")
                            .asInt())
                    .isEqualTo(143);
        }
    }

    private static void assertSucceeds(String command) throws Exception {
        JsonNode result = call("exec", Map.of("command", command, "timeout", 45));
        assertThat(result.path("exit_code").asInt(-1))
                .as("%s gave %s", command, result)
                .isZero();
    }

    private static JsonNode call(String tool, Map<String, Object> arguments) throws Exception {
        JsonNode reply = start(tool, arguments).reply().get(2, MINUTES);
        assertThat(reply.path("isError").asBoolean()).as("isError in %s", reply).isFalse();
        return reply.path("structuredContent");
    }

    private static SdkClient.Call start(String tool, Map<String, Object> arguments) {
        Map<String, Object> all = new HashMap<>(arguments);
        all.putAll(sandboxArgument);
        return client.start(tool, all);
    }
}
