package io.agenticsandbox.server.tools;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Work;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The name, inputs and work for one child of spawn_child. */
record Task(Optional<String> name, Map<String, String> env, Map<String, String> files, Optional<Work> work) {
    private static final int MAX_COUNT = 200;

    /** Returns the tasks in the caller's order. All tasks are validated before any child is created. */
    static List<Task> of(ToolCall call) {
        JsonObject arguments = call.arguments();
        if (arguments.flag("background")
                && (arguments.flag("ephemeral") || arguments.has("collect") || !call.allowsBackground())) {
            throw new InvalidValueException(
                    "background goes with neither ephemeral nor collect, and not with --tools core. Leave one out.");
        }
        if (!arguments.has("tasks")) {
            return List.of(new Task(arguments.string("name"), Map.of(), Map.of(), work(arguments, call)));
        }
        List<JsonObject> given = arguments.objects("tasks");
        if (arguments.has("command") || arguments.has("code") || given.size() > MAX_COUNT) {
            throw new InvalidValueException(
                    "tasks takes the place of command and code, and may be " + MAX_COUNT + " at most.");
        }
        List<Task> tasks = new ArrayList<>();
        Set<String> names = new HashSet<>();
        for (JsonObject task : given) {
            Optional<String> name =
                    task.string("name").or(() -> arguments.string("name").map(stem -> stem + "-" + (tasks.size() + 1)));
            if (name.isPresent() && !names.add(name.get())) {
                throw new InvalidValueException(
                        "Two tasks have the name " + quote(name.get()) + ". Give each its own.");
            }
            JsonObject own =
                    new JsonObject().put("language", arguments.get("language")).putAll(task);
            tasks.add(new Task(name, task.stringMap("env"), task.stringMap("files"), work(own, call)));
        }
        return tasks;
    }

    private static Optional<Work> work(JsonObject task, ToolCall call) {
        if (task.has("command") && task.has("code")) {
            throw new InvalidValueException("A child runs either command or code. Pass one of them.");
        }
        Optional<Work> work = task.has("command")
                ? Optional.of(RunTools.command(task))
                : task.string("code").map(code -> RunTools.code(task));
        return work.map(
                one -> RunTools.timed(call.arguments().flag("background") ? inBackground(one, call) : one, call));
    }

    private static Work inBackground(Work work, ToolCall call) {
        if (!(work.program() instanceof Work.Code code)) {
            return work.withMode(Work.Mode.BACKGROUND);
        }
        if (call.arguments().text("inherit").equals("state")) {
            throw new InvalidValueException(
                    "Code in the background runs in a new process, which would not see the inherited variables. Leave out background, or pass a command.");
        }
        List<String> program = switch (code.language()) {
            case PYTHON -> List.of("python3", "-c", code.source());
            case JAVASCRIPT -> List.of("node", "-e", code.source());
            case BASH -> List.of("bash", "-c", code.source());
            case TYPESCRIPT, KERNEL ->
                throw new InvalidValueException(
                        "Only python, javascript and bash code can run in the background. Pass a command instead.");
        };
        return Work.arguments(program).withMode(Work.Mode.BACKGROUND);
    }
}
