package io.agenticsandbox.server.rest;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.TextDecoder;
import io.agenticsandbox.server.tools.Caller;
import io.agenticsandbox.server.tools.Toolbox;
import io.agenticsandbox.server.web.Responses;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The routes that call a tool. Arguments and results are the same as over MCP. */
final class ToolRoutes {
    record Output(String text) {}

    private final Toolbox tools;
    private final Duration maxCallTime;

    ToolRoutes(Settings settings) {
        this.tools = new Toolbox(settings, false);
        this.maxCallTime = settings.maxTimeout();
    }

    void addTo(Handlers routes) {
        routes.gives("exec", call -> run("exec", call));
        routes.gives("runCode", call -> run("run_code", call));
        routes.gives("spawnChild", call -> tools.run("spawn_child", arguments(call), caller(call)));
        routes.gives("listCheckpoints", call -> act("checkpoint", "list", call));
        routes.gives("saveCheckpoint", call -> act("checkpoint", "save", call));
        routes.gives("restoreCheckpoint", call -> act("checkpoint", "restore", call));
        routes.gives("adopt", call -> act("checkpoint", "restore", call));
        routes.gives("undo", call -> act("checkpoint", "undo", call));
        routes.does("deleteCheckpoint", call -> act("checkpoint", "delete", call));
        routes.gives("listProcesses", call -> act("process", "list", call));
        routes.gives("useProcess", call -> whole(tools.run("process", arguments(call), caller(call))));
    }

    private JsonObject act(String tool, String action, RestCall call) throws InterruptedException {
        return tools.run(tool, arguments(call).put("action", action), caller(call));
    }

    private @Nullable JsonObject run(String tool, RestCall call) throws IOException, InterruptedException {
        JsonObject arguments = arguments(call);
        if (!call.accepts(Responses.EVENT_STREAM)) {
            return whole(tools.run(tool, arguments, caller(call)));
        }
        // The 50 s default protects clients that time out on a silent request. A stream is never silent.
        if (!arguments.has("timeout") && !arguments.flag("background")) {
            arguments.put("timeout", maxCallTime.toMillis() / 1e3);
        }
        Map<Boolean, TextDecoder> decoders = Map.of(false, new TextDecoder(), true, new TextDecoder());
        LiveCall.stream(
                call,
                events -> whole(tools.run(
                        tool,
                        arguments,
                        caller(call)
                                .withOutput((bytes, isStderr) -> events.accept(
                                        isStderr ? "stderr" : "stdout",
                                        new Output(requireNonNull(decoders.get(isStderr))
                                                .decode(bytes)))))));
        return null;
    }

    /** Returns the arguments with the sandbox's id, because a tool would create a sandbox for an unknown name. */
    private static JsonObject arguments(RestCall call) throws InterruptedException {
        return call.arguments().put("sandbox", call.controls().info().id());
    }

    private static Caller caller(RestCall call) {
        return Caller.of(call.session(), false, Optional.empty());
    }

    /** Adds the empty fields that results for models omit. */
    private static JsonObject whole(JsonObject result) {
        return new JsonObject()
                .put("stdout", "")
                .put("stderr", "")
                .put("timed_out", false)
                .put("state_lost", false)
                .put("truncated", false)
                .put("notices", List.of())
                .put("images", List.of())
                .putAll(result);
    }
}
