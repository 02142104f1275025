package io.agenticsandbox.server.cli;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.Target;
import io.agenticsandbox.Work;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.Streams;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

@CommandLine.Command(
        description =
                "Run a command in a fresh sandbox (exec -- CMD...), or with -i in a running server's sandbox (exec -i SANDBOX -- CMD...).")
final class ExecCommand extends OneCallCommand {
    private static final String SEPARATOR = "--";

    @CommandLine.Option(
            names = {"-i", "--interactive"},
            description =
                    "Connect stdin and stdout both ways with no time limit, as a language server or an MCP server needs.")
    private boolean isInteractive;

    @CommandLine.Parameters(arity = "1..*", paramLabel = "CMD", description = "A program and its arguments.")
    private List<String> words = List.of();

    @CommandLine.Spec
    private CommandLine.Model.@Nullable CommandSpec command;

    @Override
    Work work() {
        return Work.arguments(words).withStdin(System.in);
    }

    @Override
    int run(Values values) throws IOException, InterruptedException {
        if (!isInteractive) {
            return super.run(values);
        }
        if (hasTimeout()) {
            throw new InvalidValueException("-i has no time limit. Leave out --timeout.");
        }
        if (namesSandbox()) {
            JsonObject request = new JsonObject().put("command", words.subList(2, words.size()));
            return attach(ServerAddress.connect(values).openStream(RemoteCommand.pathOf(words.getFirst()), request));
        }
        logOnlyWarnings();
        try (Sandbox fresh = openUntilExit(
                        Configuration.of(values, false).settings().withPool(0))
                .session()
                .acquire(Target.EPHEMERAL)) {
            return attach(fresh.start(Work.arguments(words)));
        }
    }

    /** Whether the first word names a sandbox. In `exec -i -- git -- path` it follows `--`, so it is the program. */
    private boolean namesSandbox() {
        List<String> all =
                requireNonNull(command).commandLine().getParseResult().originalArgs();
        return words.size() > 2
                && words.get(1).equals(SEPARATOR)
                && !all.subList(0, all.size() - words.size()).contains(SEPARATOR);
    }

    private static int attach(SandboxStream stream) throws IOException, InterruptedException {
        try (stream) {
            return Streams.copy(stream, System.in, new FileOutputStream(FileDescriptor.out), System.err, () -> {});
        }
    }
}
