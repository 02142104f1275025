package io.agenticsandbox.examples;

import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import io.modelcontextprotocol.modern.McpSchema.Implementation;
import io.modelcontextprotocol.modern.client.McpClient;
import io.modelcontextprotocol.modern.client.McpSyncClient;
import io.modelcontextprotocol.modern.client.transport.StdioMcpClientTransport;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Starts the server over stdio and keeps a variable between two calls. */
public final class JavaClient {
    private JavaClient() {}

    public static void main(String[] command) {
        if (command.length == 0) {
            System.err.println("Usage: java -jar java-client.jar /path/to/agentic-sandbox/bin/agentic-sandbox stdio");
            System.exit(2);
        }
        ServerParameters server = ServerParameters.builder(command[0])
                .args(List.of(command).subList(1, command.length))
                .build();
        try (StdioMcpClientTransport transport = StdioMcpClientTransport.builder(server)
                .stderrConsumer(System.err::println)
                .start()) {
            McpSyncClient client = McpClient.sync(transport)
                    .clientInfo(Implementation.builder("java-example", "1.0.0").build())
                    // Above the 50 s that the server gives a call by default.
                    .roundTimeout(Duration.ofSeconds(60))
                    .build();
            runCode(client, "prices = [12, 30]");
            System.out.println("total: " + runCode(client, "sum(prices)").get("result"));
        }
    }

    private static Map<?, ?> runCode(McpSyncClient client, String code) {
        CallToolResult reply =
                client.tool("run_code").arguments(Map.of("code", code)).call();
        // Code that raises is a result with an `exception`. An error means that nothing could be run.
        if (Boolean.TRUE.equals(reply.isError())) {
            throw new IllegalStateException(reply.content().toString());
        }
        return (Map<?, ?>) reply.structuredContent();
    }
}
