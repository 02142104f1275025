package io.agenticsandbox.server.cli;

import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.config.SpecParser;
import io.agenticsandbox.server.config.Values;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;

@CommandLine.Command(description = "Check specs or config files, without a server.")
final class ValidateCommand implements Callable<Integer> {
    @CommandLine.Parameters(
            arity = "1..*",
            paramLabel = "FILE",
            description = "An AgentSandbox, or a file for --config.")
    private List<Path> files = List.of();

    @Override
    public Integer call() {
        for (Path file : files) {
            boolean isSpec = SpecParser.validate(file);
            if (!isSpec) {
                Configuration.of(new Values(Map.of(Option.CONFIG, List.of(file.toString())), System.getenv()), true);
            }
            System.out.println(file + " is a valid " + (isSpec ? "spec." : "config."));
        }
        return 0;
    }
}
