package io.agenticsandbox.server.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.FakeSandboxes;
import io.agenticsandbox.server.web.BodyBudget;
import io.agenticsandbox.server.web.RequestBody;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.SynchronousQueue;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class ConversationTest {
    private static final int BUDGET_BYTES = 1 << 20;
    private static final String MODERN = """
            ,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",\
            "io.modelcontextprotocol/clientCapabilities":{}}""";

    private final FakeSandboxes fake = new FakeSandboxes();
    private final BodyBudget bodies = new BodyBudget(BUDGET_BYTES, Duration.ZERO);
    private final Conversation conversation =
            fake.services(bodies).mcp().converse(SessionOptions.defaults(), Optional.empty());
    private final BlockingQueue<Object> sent = new LinkedBlockingQueue<>();

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "{\"id\":7,\"method\":|-32700|invalid_argument",
                "{\"id\":7,\"method\":\"ping\"}|-32600|invalid_argument",
                "{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"ping\",\"params\":[]}|-32600|invalid_argument",
                "{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"nothing\"}|-32601|unsupported",
                "{\"jsonrpc\":\"2.0\",\"id\":7,\"method\":\"tools/call\",\"params\":{\"name\":\"exce\"}}|-32602|not_found"
            })
    void aBadRequestIsRefusedUnderItsId(String message, int number, String code) throws Exception {
        JsonObject reply = ask(message);

        assertThat(reply.get("id")).isEqualTo(7);
        assertThat(reply.object("error").get("code")).isEqualTo(number);
        assertThat(reply.object("error").text("message")).startsWith(code + ": ");
    }

    @ParameterizedTest
    @CsvSource({"1, not_ready", "2, too_large"})
    void aMessageThatIsNotKeptIsRefusedUnderAnIdAtItsEnd(int budgets, String code) throws Exception {
        if (budgets == 1) {
            bodies.newBody().read(new ByteArrayInputStream(new byte[BUDGET_BYTES]), -1, BUDGET_BYTES);
        }

        JsonObject reply = ask("{\"params\":{\"a\":\"" + "x".repeat(budgets * BUDGET_BYTES) + "\"},\"id\":\"last\"}");

        assertThat(reply.get("id")).isEqualTo("last");
        assertThat(reply.object("error").text("message")).startsWith(code + ": ");
    }

    @ParameterizedTest
    @CsvSource({"2024-11-05, 2024-11-05", "1999-01-01, 2025-11-25"})
    void initializeAgreesOnARevisionAndStartsNoSandbox(String wanted, String agreed) throws Exception {
        JsonObject reply =
                ask("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"initialize\",\"params\":{\"protocolVersion\":\""
                        + wanted + "\"}}");

        assertThat(reply.object("result").text("protocolVersion")).isEqualTo(agreed);
        assertThat(fake.callsOf("Session.acquire")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"", MODERN})
    void aToolsRefusalIsAResultWithItsCode(String meta) throws Exception {
        fake.on("Sandbox.run", arguments -> {
            throw new SandboxException(ErrorCode.CONFLICT, "It is leased.");
        });

        JsonObject result = ask(call("exec", "{\"command\":\"true\"}", meta)).object("result");

        assertThat(result.flag("isError")).isTrue();
        assertThat(result.objects("content").getFirst().text("text")).isEqualTo("conflict: It is leased.");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", MODERN})
    void aCancelInterruptsTheCallAndNoReplyFollows(String meta) throws Exception {
        CountDownLatch running = new CountDownLatch(1);
        fake.on("Sandbox.run", arguments -> {
            running.countDown();
            return new SynchronousQueue<>().take();
        });
        tell(call("exec", "{\"command\":\"true\"}", meta));
        running.await();

        tell("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":1}}");
        conversation.drain(Duration.ofMinutes(1));

        assertThat(fake.callsOf("Sandbox.close")).hasSize(1);
        assertThat(sent).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"null, false", "[], true", "'\"\"', true"})
    void aNullListOfRightsIsLeftOutAndAnEmptyOneGrantsNothing(String value, boolean grantsNothing) throws Exception {
        ask(call("create_sandbox", "{\"capabilities\":" + value + ",\"allowed_hosts\":" + value + "}", ""));

        SandboxOptions options =
                (SandboxOptions) fake.callsOf("Session.create").getFirst().getFirst();
        Optional<List<String>> expected = grantsNothing ? Optional.of(List.of()) : Optional.empty();
        assertThat(options.capabilities()).isEqualTo(expected);
        assertThat(options.allowedHosts()).isEqualTo(expected);
    }

    private static String call(String tool, String arguments, String meta) {
        return "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/call\",\"params\":{\"name\":\"" + tool
                + "\",\"arguments\":" + arguments + meta + "}}";
    }

    private void tell(String message) throws IOException {
        RequestBody body = bodies.newBody();
        conversation.accept(Message.read(new ByteArrayInputStream(message.getBytes(UTF_8)), -1, body), body, sent::add);
    }

    private JsonObject ask(String message) throws Exception {
        tell(message);
        return JsonObject.of(Json.parse(Json.bytes(sent.take())));
    }
}
