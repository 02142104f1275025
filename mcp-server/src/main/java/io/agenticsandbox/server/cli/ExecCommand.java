package io.agenticsandbox.server.cli;

import io.agenticsandbox.Work;
import java.util.List;
import picocli.CommandLine;

@CommandLine.Command(description = "Run a command in a fresh sandbox: exec -- CMD...")
final class ExecCommand extends OneCallCommand {
    @CommandLine.Parameters(arity = "1..*", paramLabel = "CMD", description = "A program and its arguments.")
    private List<String> words = List.of();

    @Override
    Work work() {
        return Work.arguments(words).withStdin(System.in);
    }
}
