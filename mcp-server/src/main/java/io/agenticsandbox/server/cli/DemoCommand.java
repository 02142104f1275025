package io.agenticsandbox.server.cli;

import io.agenticsandbox.Host;
import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.server.client.Demo;
import io.agenticsandbox.server.client.ServerCommand;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import picocli.CommandLine.Command;

@Command(description = "Run a demo through a real MCP client, and show each call.")
final class DemoCommand extends ConfiguredCommand {
    @Override
    int run(Values values) throws InterruptedException {
        logOnlyWarnings();
        Host host = Host.with(Configuration.of(values, false).settings());
        RuntimeKind runtime = host.chooseRuntime().runtime();
        // Only bubblewrap can start without an image.
        if (runtime != RuntimeKind.BUBBLEWRAP) {
            host.buildImage(ImageBuilder.AUTO, System.err::println);
        }
        new Demo(System.out).run(runtime.label(), new ServerCommand(Main.class, values.asFlags()));
        return 0;
    }
}
