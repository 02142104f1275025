package io.agenticsandbox.server.cli;

import io.agenticsandbox.Host;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

@CommandLine.Command(description = "Open a terminal in a fresh sandbox, or in a running server's sandbox.")
final class ShellCommand extends ConfiguredCommand {
    @CommandLine.Parameters(arity = "0..1", paramLabel = "SANDBOX", description = "The sandbox's name or id.")
    private @Nullable String sandbox;

    @Override
    int run(Values values) throws IOException, InterruptedException {
        logOnlyWarnings();
        Settings settings = Configuration.of(values, false).settings().withPool(0);
        if (sandbox != null) {
            try (OwnTerminal terminal = OwnTerminal.open()) {
                return Host.with(settings).shell(sandbox, terminal);
            }
        }
        try (Sandbox fresh = openUntilExit(settings).session().acquire(Target.EPHEMERAL);
                OwnTerminal terminal = OwnTerminal.open()) {
            return fresh.shell(terminal);
        }
    }
}
