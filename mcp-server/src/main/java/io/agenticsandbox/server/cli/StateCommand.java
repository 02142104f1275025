package io.agenticsandbox.server.cli;

import io.agenticsandbox.server.client.RestClient;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine;

/** stop, start and rm. */
@CommandLine.Command
final class StateCommand extends RemoteCommand {
    private final String root;
    private final String method;
    private final String action;

    @CommandLine.Parameters(arity = "1..*", paramLabel = "SANDBOX", description = "The sandbox's name or id.")
    private List<String> sandboxes = List.of();

    private StateCommand(String root, String method, String action) {
        this.root = root;
        this.method = method;
        this.action = action;
    }

    static CommandLine of(String method, String action, String description) {
        return described(new StateCommand("", method, action), description);
    }

    static CommandLine ofAnyTenant(String method, String action, String description) {
        return described(new StateCommand("/admin", method, action), description);
    }

    private static CommandLine described(StateCommand state, String description) {
        CommandLine command = state.withConnection();
        command.getCommandSpec().usageMessage().description(description);
        return command;
    }

    @Override
    void run(RestClient server) throws IOException, InterruptedException {
        for (String sandbox : sandboxes) {
            System.out.println(sandbox + " "
                    + server.call(method, root + pathOf(sandbox) + action)
                            .string("state")
                            .orElse(action.isEmpty() ? "deleted" : "stopped"));
        }
    }
}
