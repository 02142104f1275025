package io.agenticsandbox.server.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.TypeRef;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.json.schema.JsonSchemaValidator.ValidationResponse;
import io.modelcontextprotocol.modern.JsonRpc;
import io.modelcontextprotocol.modern.server.McpTransportResponse;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.transport.StdioServerTransportProvider;
import io.modelcontextprotocol.spec.McpSchema;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCResponse;
import io.modelcontextprotocol.spec.McpServerSession;
import io.modelcontextprotocol.spec.McpServerTransport;
import io.modelcontextprotocol.spec.McpServerTransportProvider;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import reactor.core.publisher.Mono;

/**
 * The faults of the MCP SDK for which this project has its own transports and `initialize` era. A failure here means that
 * the SDK has fixed one, so check whether it can replace our code. Its loss of replies under load is a race, and has no
 * test.
 */
@Timeout(60)
class SdkFaultsTest {
    private static final McpJsonMapper JSON = new JacksonMcpJsonMapper(new ObjectMapper());
    private static final int MAX_LINE = 1000;
    private static final String PING = """
            {"jsonrpc": "2.0", "id": 1, "method": "ping"}
            """;

    @Test
    void aCancelledCallRunsOnAndIsAnswered() throws Exception {
        CompletableFuture<CallToolResult> work = new CompletableFuture<>();
        LegacyServer server = new LegacyServer(work);
        CompletableFuture<?> call = server.send("""
                {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": {"name": "work", "arguments": {}}}""");
        server.called.get();
        server.send("""
                {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 7}}""").get();
        assertThat(work).isNotDone();

        work.complete(CallToolResult.builder().addTextContent("done").build());
        call.get();
        assertThat(server.replies.getLast().id()).isEqualTo(7);
        assertThat(server.replies.getLast().error()).isNull();
    }

    @Test
    void aBadLineEndsAStdioSession() throws Exception {
        assertThat(messagesReadFrom(PING + PING)).isEqualTo(2);
        for (String bad : List.of("", "not JSON", "x".repeat(2 * MAX_LINE))) {
            assertThat(messagesReadFrom(PING + bad + "\n" + PING)).as(bad).isEqualTo(1);
        }
    }

    @Test
    void theLegacyStackDoesNotAnswerDiscovery() throws Exception {
        LegacyServer server = new LegacyServer(new CompletableFuture<>());
        server.send("""
                {"jsonrpc": "2.0", "id": 7, "method": "server/discover", "params": {}}""").get();
        assertThat(server.replies.getLast().error().code()).isEqualTo(McpSchema.ErrorCodes.METHOD_NOT_FOUND);
    }

    @Test
    void theModernStackDoesNotAnswerInitialize() {
        McpTransportResponse response = io.modelcontextprotocol.modern.server.McpServer.builder()
                .serverInfo(io.modelcontextprotocol.modern.McpSchema.Implementation.builder("test", "1")
                        .build())
                .jsonMapper(JSON)
                .build()
                .handle(McpTransportContext.EMPTY, new JsonRpc.JSONRPCRequest("initialize", 1, LegacyServer.HELLO))
                .block();
        assertThat(response).isInstanceOf(McpTransportResponse.Error.class);
    }

    /** How many messages the SDK's stdio transport passes on before it closes the session. */
    private static int messagesReadFrom(String input) throws Exception {
        AtomicInteger count = new AtomicInteger();
        CompletableFuture<Integer> closed = new CompletableFuture<>();
        new StdioServerTransportProvider(
                        JSON,
                        new ByteArrayInputStream(input.getBytes(UTF_8)),
                        OutputStream.nullOutputStream(),
                        MAX_LINE)
                .setSessionFactory(transport ->
                        new McpServerSession(
                                "test", Duration.ofMinutes(1), transport, hello -> Mono.empty(), Map.of(), Map.of()) {
                            @Override
                            public Mono<Void> handle(JSONRPCMessage message) {
                                count.incrementAndGet();
                                return Mono.empty();
                            }

                            @Override
                            public void close() {
                                super.close();
                                closed.complete(count.get());
                            }
                        });
        return closed.get();
    }

    /** An initialized session of the SDK's legacy stack, with one tool. */
    private static final class LegacyServer implements McpServerTransportProvider, McpServerTransport {
        static final Map<String, Object> HELLO = Map.of(
                "protocolVersion", "2025-06-18",
                "capabilities", Map.of(),
                "clientInfo", Map.of("name", "test", "version", "1"));

        final List<JSONRPCResponse> replies = new CopyOnWriteArrayList<>();
        final CompletableFuture<Boolean> called = new CompletableFuture<>();
        private final CompletableFuture<McpServerSession> session = new CompletableFuture<>();

        /** Cancelling the tool's call would cancel the work. */
        LegacyServer(CompletableFuture<CallToolResult> work) throws Exception {
            McpServer.async(this)
                    .jsonMapper(JSON)
                    .jsonSchemaValidator((schema, value) -> ValidationResponse.asValid(""))
                    .toolCall(
                            McpSchema.Tool.builder("work", Map.of("type", "object"))
                                    .build(),
                            (exchange, request) -> {
                                called.complete(true);
                                return Mono.fromFuture(work);
                            })
                    .build();
            send(JSON.writeValueAsString(Map.of("jsonrpc", "2.0", "id", 1, "method", "initialize", "params", HELLO)))
                    .get();
            send("""
                    {"jsonrpc": "2.0", "method": "notifications/initialized"}""").get();
        }

        CompletableFuture<?> send(String message) throws IOException {
            return session.join()
                    .handle(McpSchema.deserializeJsonRpcMessage(JSON, message))
                    .toFuture();
        }

        @Override
        public void setSessionFactory(McpServerSession.Factory factory) {
            session.complete(factory.create(this));
        }

        @Override
        public Mono<Void> sendMessage(JSONRPCMessage message) {
            return Mono.fromRunnable(() -> replies.add((JSONRPCResponse) message));
        }

        @Override
        public <T> T unmarshalFrom(Object data, TypeRef<T> type) {
            return JSON.convertValue(data, type);
        }

        @Override
        public List<String> protocolVersions() {
            return List.of("2025-06-18");
        }

        @Override
        public Mono<Void> notifyClients(String method, Object params) {
            return Mono.empty();
        }

        @Override
        public Mono<Void> closeGracefully() {
            return Mono.empty();
        }

        @Override
        public void close() {}
    }
}
