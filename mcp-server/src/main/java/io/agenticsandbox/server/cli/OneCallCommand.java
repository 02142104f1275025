package io.agenticsandbox.server.cli;

import static io.agenticsandbox.ErrorCode.INTERNAL;

import io.agenticsandbox.RunResult;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Work;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import java.io.IOException;
import java.io.PrintStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** Runs one call in a fresh sandbox, and passes on its output and exit code. */
abstract class OneCallCommand extends ConfiguredCommand {
    /** As with timeout(1). */
    private static final int TIMED_OUT = 124;

    @CommandLine.Option(names = "--timeout", paramLabel = "TIME", description = "Default: --max-timeout.")
    private @Nullable String timeout;

    final boolean hasTimeout() {
        return timeout != null;
    }

    abstract Work work() throws IOException;

    @Override
    int run(Values values) throws IOException, InterruptedException {
        logOnlyWarnings();
        Settings settings = Configuration.of(values, false).settings().withPool(0);
        Work work = work().withTimeout(
                        timeout == null ? settings.maxTimeout() : Quantities.parseDuration("--timeout", timeout))
                .withListener(OneCallCommand::passOn);
        try (Sandbox sandbox = openUntilExit(settings).session().acquire(Target.EPHEMERAL)) {
            RunResult result = sandbox.run(work);
            if (!result.result().isEmpty()) {
                System.out.println(result.result());
            }
            int status = result.exception().map(OneCallCommand::report).orElse(0);
            sandbox.notices().forEach(System.err::println);
            return result.timedOut() ? TIMED_OUT : result.exitCode().orElse(status);
        }
    }

    /**
     * Prints the failure and returns the exit code as python3 would. A cell reports sys.exit as an ordinary exception.
     */
    private static int report(RunResult.Failure failure) {
        if (!failure.name().equals("SystemExit")) {
            System.err.println(failure.traceback().stripTrailing());
            return 1;
        }
        return switch (failure.message()) {
            case "", "None", "False" -> 0;
            case "True" -> 1;
            case String number when number.matches("-?[0-9]{1,18}") -> Math.floorMod(Long.parseLong(number), 256);
            case String message -> {
                System.err.println(message);
                yield 1;
            }
        };
    }

    private static void passOn(byte[] bytes, boolean isStderr) {
        PrintStream stream = isStderr ? System.err : System.out;
        stream.write(bytes, 0, bytes.length);
        if (stream.checkError()) {
            throw new SandboxException(INTERNAL, "The output was closed, so the work was stopped.");
        }
    }
}
