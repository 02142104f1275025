package io.agenticsandbox.examples;

import com.fasterxml.jackson.databind.JsonNode;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.modern.McpSchema.Implementation;
import io.modelcontextprotocol.modern.McpSchema.Tool;
import io.modelcontextprotocol.modern.client.McpAsyncClient;
import io.modelcontextprotocol.modern.client.McpClient;
import io.modelcontextprotocol.modern.client.transport.HttpClientMcpTransport;
import io.modelcontextprotocol.modern.client.transport.McpClientTransport;
import io.modelcontextprotocol.modern.client.transport.McpHttpRequestCustomizer;
import io.modelcontextprotocol.modern.client.transport.StdioMcpClientTransport;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import reactor.core.publisher.Mono;

/** The Java SDK's stack for protocol 2026-07-28. */
final class ModernJavaClient implements SdkClient {
    private final McpClientTransport connection;
    private final McpAsyncClient client;

    ModernJavaClient(Transport transport, List<String> target) {
        connection = open(transport, target);
        client = McpClient.async(connection)
                .clientInfo(Implementation.builder("java-test", "1.0.0").build())
                .roundTimeout(Duration.ofMinutes(2))
                .build();
    }

    private static McpClientTransport open(Transport transport, List<String> target) {
        return switch (transport) {
            case STDIO ->
                StdioMcpClientTransport.builder(ServerParameters.builder(target.getFirst())
                                .args(target.subList(1, target.size()))
                                .build())
                        .start();
            case STREAMABLE_HTTP ->
                HttpClientMcpTransport.builder(target.getFirst())
                        .requestCustomizer(McpHttpRequestCustomizer.fromSync((request, headers, context) ->
                                headers.set("Authorization", "Bearer " + HttpServer.TOKEN)))
                        .build();
            case SSE -> throw new IllegalArgumentException("Protocol 2026-07-28 has no SSE transport.");
        };
    }

    @Override
    public String protocolVersion() {
        return Collections.max(client.discover().block().supportedVersions());
    }

    @Override
    public List<String> toolNames() {
        return client.tools().list().block().tools().stream().map(Tool::name).toList();
    }

    @Override
    public Call start(String tool, Map<String, Object> arguments) {
        CompletableFuture<Double> progress = new CompletableFuture<>();
        CompletableFuture<JsonNode> reply = client.tool(tool)
                .arguments(arguments)
                .progress(notice -> Mono.fromRunnable(() -> progress.complete(notice.progress())))
                .call()
                .<JsonNode>map(JSON::valueToTree)
                .toFuture();
        return new Call(reply, progress, () -> reply.cancel(true));
    }

    @Override
    public void close() {
        if (connection instanceof StdioMcpClientTransport stdio) {
            stdio.close();
        }
    }
}
