package io.agenticsandbox.server.client;

import static io.agenticsandbox.ErrorCode.INTERNAL;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.JsonObject;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.spec.McpSchema;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Starts a server process and connects an MCP client to its standard streams. */
public final class ToolClient implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(10);

    private final McpSyncClient client;

    public ToolClient(ServerCommand server) {
        this(server.words(), Map.of());
    }

    /** Starts any stdio server, with these variables added to its environment. */
    public ToolClient(List<String> words, Map<String, String> environment) {
        ServerParameters parameters = ServerParameters.builder(words.getFirst())
                .args(words.subList(1, words.size()))
                .env(environment)
                .build();
        StdioClientTransport transport =
                new StdioClientTransport(parameters, new JacksonMcpJsonMapper(new ObjectMapper()));
        transport.setStdErrorHandler(line -> {
            if (!line.startsWith("INFO")) {
                System.err.println(line);
            }
        });
        client = McpClient.sync(transport)
                .requestTimeout(PATIENCE)
                .initializationTimeout(PATIENCE)
                .build();
        client.initialize();
    }

    public void ping() {
        client.ping();
    }

    public List<String> toolNames() {
        return client.listTools().tools().stream().map(McpSchema.Tool::name).toList();
    }

    /** The structured result of a call that must succeed. */
    public JsonObject call(String tool, Map<String, Object> arguments) {
        return JsonObject.of(succeed(tool, arguments).structuredContent());
    }

    /** The text of a call that must succeed. */
    public String text(String tool, Map<String, Object> arguments) {
        return textOf(succeed(tool, arguments));
    }

    private McpSchema.CallToolResult succeed(String tool, Map<String, Object> arguments) {
        McpSchema.CallToolResult result = client.callTool(
                McpSchema.CallToolRequest.builder(tool).arguments(arguments).build());
        if (Boolean.TRUE.equals(result.isError())) {
            throw new SandboxException(INTERNAL, tool + " failed with " + textOf(result));
        }
        return result;
    }

    private static String textOf(McpSchema.CallToolResult result) {
        return ((McpSchema.TextContent) result.content().getFirst()).text();
    }

    /** Calls a tool, checks one field of the result, and returns the result. */
    public JsonObject expect(String tool, Map<String, Object> arguments, String field, Object wanted) {
        JsonObject result = call(tool, arguments);
        if (!wanted.equals(result.get(field))) {
            throw new SandboxException(
                    INTERNAL, tool + " should have given " + field + " " + wanted + ", but gave " + result);
        }
        return result;
    }

    @Override
    public void close() {
        client.closeGracefully();
    }
}
