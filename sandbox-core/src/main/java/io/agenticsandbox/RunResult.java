package io.agenticsandbox;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * How work ended. Its texts together fit a model's context: long ones keep their head and tail.
 *
 * @param result the value of the code's last expression, or empty
 * @param exitCode of a command, of bash code, or of an interpreter that died
 * @param stateLost the interpreter's variables are gone
 * @param stdoutFile where cut output is whole, inside the sandbox
 * @param process the name of a command that runs, or ran, in the background
 */
public record RunResult(
        String stdout,
        String stderr,
        String result,
        Optional<Failure> exception,
        OptionalInt exitCode,
        boolean timedOut,
        boolean stateLost,
        boolean truncated,
        Optional<String> stdoutFile,
        Optional<String> stderrFile,
        Duration duration,
        List<Picture> pictures,
        Optional<String> process,
        boolean running) {

    /** What the code raised or threw. */
    public record Failure(String name, String message, String traceback) {}
}
