package io.agenticsandbox.server.cli;

import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import io.agenticsandbox.server.http.Services;
import io.agenticsandbox.server.mcp.Conversation;
import io.agenticsandbox.server.stdio.StdioTransport;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(description = "Serve MCP on standard input and output. The process is one session.")
final class StdioCommand extends ConfiguredCommand {
    @Override
    int run(Values values) throws IOException, InterruptedException {
        // Only MCP messages may reach standard output, whatever a library prints.
        System.setOut(System.err);
        Configuration configuration = Configuration.of(values, false);
        Services services = Services.of(configuration, openUntilExit(configuration.settings()));
        Conversation conversation = services.mcp().converse(configuration.ownSession(), Optional.empty());
        HeapCollector.start();
        new StdioTransport(
                        new FileInputStream(FileDescriptor.in),
                        new FileOutputStream(FileDescriptor.out),
                        services.bodies())
                .serve(conversation);
        return 0;
    }
}
