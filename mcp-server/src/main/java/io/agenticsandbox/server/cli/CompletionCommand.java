package io.agenticsandbox.server.cli;

import io.agenticsandbox.server.mcp.Product;
import java.util.function.Supplier;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

/** One script serves both shells: in zsh it turns on the emulation of bash's completion. */
final class CompletionCommand {
    /** zsh has no compopt. The script's alias for it has no effect under eval, which parses the whole script first. */
    private static final String ZSH_COMPOPT = "function compopt { :; }\n";

    private CompletionCommand() {}

    static CommandLine of(Supplier<CommandLine> allCommands) {
        CommandSpec group = ConfiguredCommand.withHelp(CommandSpec.create());
        group.usageMessage().description("Print a script that completes commands and flags.");
        CommandLine line = new CommandLine(group);
        for (String shell : new String[] {"bash", "zsh"}) {
            Runnable print = () -> line.getOut()
                    .append(AutoComplete.bash(Product.NAME, allCommands.get()))
                    .append(shell.equals("zsh") ? ZSH_COMPOPT : "")
                    .flush();
            CommandSpec command = ConfiguredCommand.withHelp(CommandSpec.wrapWithoutInspection(print));
            command.usageMessage().description("Load it with: eval \"$(agentic-sandbox completion " + shell + ")\"");
            line.addSubcommand(shell, command);
        }
        return line;
    }
}
