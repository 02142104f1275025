package io.agenticsandbox.server.tools;

import io.agenticsandbox.ProcessInfo;
import io.agenticsandbox.ProcessRequest;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import java.util.List;
import java.util.Optional;

/** The process tool. */
final class ProcessTool {
    private ProcessTool() {}

    static ToolResult call(ToolCall call) throws InterruptedException {
        Optional<ProcessRequest> request =
                call.arguments().text("action").equals("list") ? Optional.empty() : Optional.of(request(call));
        try (Sandbox sandbox = call.acquire()) {
            if (request.isPresent()) {
                return ToolResult.in(sandbox, RunTools.fields(sandbox.process(request.get())));
            }
            List<JsonObject> processes =
                    sandbox.processes().stream().map(ProcessTool::fields).toList();
            return ToolResult.in(sandbox, new JsonObject().put("processes", ToolResult.leading(processes, 26_000)));
        }
    }

    private static ProcessRequest request(ToolCall call) {
        JsonObject arguments = call.arguments();
        ProcessRequest.Action action = call.choice("action", ProcessRequest.Action.class, ProcessRequest.Action.READ);
        if (!arguments.has("process")) {
            throw new InvalidValueException("This action needs the argument process. The action list shows them.");
        }
        if ((action == ProcessRequest.Action.WRITE) != (arguments.has("input") || arguments.flag("close_stdin"))) {
            throw new InvalidValueException("input and close_stdin go with the action write, which needs one of them.");
        }
        if (arguments.has("signal") && action != ProcessRequest.Action.KILL) {
            throw new InvalidValueException("signal goes with the action kill.");
        }
        ProcessRequest request = ProcessRequest.of(arguments.text("process"), action)
                .withInput(arguments.text("input"))
                .withCloseStdin(arguments.flag("close_stdin"));
        request = arguments.string("signal").map(request::withSignal).orElse(request);
        request = arguments.string("until").map(request::withUntil).orElse(request);
        request = call.timeout().map(request::withTimeout).orElse(request);
        return call.caller().progress().map(request::withProgress).orElse(request);
    }

    private static JsonObject fields(ProcessInfo process) {
        return new JsonObject()
                .put("process", process.process())
                .put("command", process.command())
                .put("running", process.exitCode().isEmpty())
                .put(
                        "exit_code",
                        process.exitCode().isPresent() ? process.exitCode().getAsInt() : null);
    }
}
