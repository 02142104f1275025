package io.agenticsandbox;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * The result of a command or code. Long texts are truncated to their head and tail, so that together they fit a
 * model's context.
 *
 * @param result the value of the code's last expression, or empty
 * @param exitCode of a command, of bash code, or of an interpreter that died
 * @param stateLost whether the interpreter's variables were lost
 * @param stdoutFile the file inside the sandbox that holds the full output, if it was truncated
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
