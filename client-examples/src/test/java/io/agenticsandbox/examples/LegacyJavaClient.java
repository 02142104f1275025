package io.agenticsandbox.examples;

import com.fasterxml.jackson.databind.JsonNode;
import io.modelcontextprotocol.client.McpAsyncClient;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.transport.HttpClientSseClientTransport;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.spec.McpClientTransport;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.net.URI;
import java.net.http.HttpRequest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import reactor.core.publisher.Mono;

/** The Java SDK's stack for the {@code initialize} era. */
final class LegacyJavaClient implements SdkClient {
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final Map<Object, CompletableFuture<Double>> progressByToken = new ConcurrentHashMap<>();
    private final McpAsyncClient client;

    LegacyJavaClient(Transport transport, List<String> target) {
        client = McpClient.async(open(transport, target))
                .initializationTimeout(PATIENCE)
                .requestTimeout(PATIENCE)
                .progressConsumer(notice -> Mono.fromRunnable(
                        () -> progressByToken.get(notice.progressToken()).complete(notice.progress())))
                .build();
        client.initialize().block();
    }

    private static McpClientTransport open(Transport transport, List<String> target) {
        String first = target.getFirst();
        HttpRequest.Builder authorized = HttpRequest.newBuilder().header("Authorization", "Bearer " + HttpServer.TOKEN);
        return switch (transport) {
            case STDIO ->
                new StdioClientTransport(
                        ServerParameters.builder(first)
                                .args(target.subList(1, target.size()))
                                .build(),
                        McpJsonDefaults.getMapper());
            case STREAMABLE_HTTP ->
                HttpClientStreamableHttpTransport.builder(first)
                        .endpoint(URI.create(first).getPath())
                        .requestBuilder(authorized)
                        .build();
            case SSE ->
                HttpClientSseClientTransport.builder(first)
                        .sseEndpoint(URI.create(first).getPath())
                        .requestBuilder(authorized)
                        .build();
        };
    }

    @Override
    public String protocolVersion() {
        return client.getCurrentInitializationResult().protocolVersion();
    }

    @Override
    public List<String> toolNames() {
        return client.listTools().block().tools().stream().map(Tool::name).toList();
    }

    @Override
    public Call start(String tool, Map<String, Object> arguments) {
        String token = UUID.randomUUID().toString();
        CompletableFuture<Double> progress = new CompletableFuture<>();
        progressByToken.put(token, progress);
        CallToolRequest request = CallToolRequest.builder(tool)
                .arguments(arguments)
                .progressToken(token)
                .build();
        return new Call(
                client.callTool(request).<JsonNode>map(JSON::valueToTree).toFuture(), progress, () -> {
                    throw new UnsupportedOperationException("This stack of the SDK cannot cancel a call.");
                });
    }

    @Override
    public void close() {
        client.closeGracefully().block(PATIENCE);
    }
}
