package io.agenticsandbox.server.tools;

import static io.agenticsandbox.ErrorCode.UNSUPPORTED;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.RunResult;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Work;
import io.agenticsandbox.schema.JsonObject;
import java.io.ByteArrayInputStream;

/** run_code and exec. */
final class RunTools {
    private RunTools() {}

    static ToolResult runCode(ToolCall call) throws InterruptedException {
        return run(call, timed(code(call.arguments()), call));
    }

    static ToolResult exec(ToolCall call) throws InterruptedException {
        JsonObject arguments = call.arguments();
        Work work = command(arguments).withEnv(arguments.stringMap("env")).withTty(arguments.flag("tty"));
        work = arguments.string("user").map(work::withUser).orElse(work);
        if (arguments.has("cwd")) {
            work = work.withCwd(arguments.text("cwd"));
        }
        if (arguments.has("stdin")) {
            work = work.withStdin(
                    new ByteArrayInputStream(arguments.text("stdin").getBytes(UTF_8)));
        }
        if (arguments.flag("background") && !call.allowsBackground()) {
            throw new SandboxException(
                    UNSUPPORTED, "Nothing runs in the background under --tools core. Pass a `timeout` instead.");
        }
        boolean mayOutlast = call.allowsBackground() && !arguments.has("timeout");
        return run(
                call,
                timed(
                        work.withMode(
                                arguments.flag("background")
                                        ? Work.Mode.BACKGROUND
                                        : mayOutlast ? Work.Mode.BACKGROUND_IF_SLOW : Work.Mode.FOREGROUND),
                        call));
    }

    static Work code(JsonObject arguments) {
        Work work = Work.code(arguments.string("language").orElse("python"), arguments.text("code"))
                .withRestart(arguments.flag("restart"));
        return arguments.string("context").map(work::withContext).orElse(work);
    }

    static Work command(JsonObject arguments) {
        return arguments
                .string("command")
                .map(Work::shell)
                .orElseGet(() -> Work.arguments(arguments.strings("command")));
    }

    static Work timed(Work work, ToolCall call) {
        return call.timeout().map(work::withTimeout).orElse(work);
    }

    static JsonObject fields(RunResult result) {
        return new JsonObject()
                .put("process", result.process().orElse(null))
                .put("running", result.process().isPresent() ? result.running() : null)
                .putIfSet("stdout", result.stdout())
                .putIfSet("stderr", result.stderr())
                .putIfSet("result", result.result())
                .put("exception", result.exception().map(RunTools::fields).orElse(null))
                .put(
                        "exit_code",
                        result.exitCode().isPresent() ? result.exitCode().getAsInt() : null)
                .putIfSet("timed_out", result.timedOut())
                .putIfSet("state_lost", result.stateLost())
                .putIfSet("truncated", result.truncated())
                .put("stdout_file", result.stdoutFile().orElse(null))
                .put("stderr_file", result.stderrFile().orElse(null))
                .put("duration_ms", result.duration().toMillis());
    }

    private static JsonObject fields(RunResult.Failure failure) {
        return new JsonObject()
                .put("name", failure.name())
                .put("message", failure.message())
                .put("traceback", failure.traceback());
    }

    private static ToolResult run(ToolCall call, Work work) throws InterruptedException {
        try (Sandbox sandbox = call.acquire(call.arguments().flag("ephemeral"))) {
            RunResult result = sandbox.run(call.caller()
                    .output()
                    .filter(listener -> work.mode() == Work.Mode.FOREGROUND)
                    .map(work::withListener)
                    .or(() -> call.caller().progress().map(work::withProgress))
                    .orElse(work));
            return ToolResult.in(sandbox, fields(result)).with(result.pictures());
        }
    }
}
