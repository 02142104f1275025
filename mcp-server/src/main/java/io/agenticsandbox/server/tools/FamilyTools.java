package io.agenticsandbox.server.tools;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Work;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** spawn_child. */
final class FamilyTools {
    private FamilyTools() {}

    static ToolResult spawnChild(ToolCall call) throws InterruptedException {
        JsonObject arguments = call.arguments();
        Optional<Work> task = task(arguments).map(work -> RunTools.timed(work, call));
        SandboxOptions options = SandboxOptions.defaults()
                .withEnv(arguments.stringMap("env"))
                .withEphemeral(arguments.flag("ephemeral"))
                .withInherit(SandboxOptions.Inherit.valueOf(
                        arguments.string("inherit").orElse("files").toUpperCase(Locale.ROOT)));
        if (arguments.has("name")) {
            options = options.withName(arguments.text("name"));
        }
        try (Sandbox parent = call.acquire();
                Sandbox child = parent.spawn(options)) {
            JsonObject outcome = task.isPresent() ? RunTools.fields(child.run(task.get())) : new JsonObject();
            JsonObject entry = new JsonObject()
                    .put("sandbox", child.id())
                    .put("name", child.name().orElse(null))
                    .putIfSet("notices", child.notices())
                    .putAll(outcome);
            return ToolResult.in(parent, new JsonObject().put("children", List.of(entry.asMap())));
        }
    }

    private static Optional<Work> task(JsonObject arguments) {
        if (arguments.has("command") && arguments.has("code")) {
            throw new InvalidValueException("A child runs either command or code. Pass one of them.");
        }
        if (arguments.has("command")) {
            return Optional.of(RunTools.command(arguments));
        }
        return arguments.string("code").map(code -> RunTools.code(arguments));
    }
}
