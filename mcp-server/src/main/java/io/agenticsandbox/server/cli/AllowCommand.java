package io.agenticsandbox.server.cli;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.Host;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.server.config.Values;
import java.util.List;
import picocli.CommandLine;

@CommandLine.Command(description = "Allow hosts in the running servers, until they exit.")
final class AllowCommand extends ConfiguredCommand {
    @CommandLine.Parameters(arity = "1..*", paramLabel = "HOST", description = "A pattern, as for --allow-host.")
    private List<String> hosts = List.of();

    @Override
    int run(Values values) {
        logOnlyWarnings();
        Settings settings = stateSettings(values);
        int servers = Host.with(settings).allow(hosts);
        if (servers == 0) {
            throw new SandboxException(
                    NOT_FOUND,
                    "No server runs on " + settings.stateDir()
                            + ". Pass its --state-dir, or start one with --allow-host.");
        }
        System.out.println("Allowed in " + servers + " running " + (servers == 1 ? "server" : "servers")
                + ". To keep it, add --allow-host to the server's flags.");
        return 0;
    }
}
