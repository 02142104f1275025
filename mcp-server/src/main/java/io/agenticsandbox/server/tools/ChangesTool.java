package io.agenticsandbox.server.tools;

import io.agenticsandbox.Changes;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.schema.JsonObject;
import java.util.List;

/** changes. */
final class ChangesTool {
    private ChangesTool() {}

    static ToolResult call(ToolCall call) throws InterruptedException {
        List<String> paths = call.arguments().strings("paths");
        try (Sandbox sandbox = call.acquire()) {
            Changes changes = switch (call.arguments().text("action")) {
                case "pull" -> sandbox.pull(paths);
                case "apply" -> sandbox.apply(paths);
                default -> sandbox.diff(paths);
            };
            List<JsonObject> files = ToolResult.leading(
                    changes.files().stream()
                            .map(file -> new JsonObject()
                                    .put("path", file.path())
                                    .put("status", file.status().label()))
                            .toList(),
                    6000);
            List<String> conflicts = ToolResult.leading(changes.conflicts(), 2500);
            return ToolResult.in(
                    sandbox,
                    new JsonObject()
                            .put("changed", changes.files().size())
                            .put("files", files)
                            .putIfSet("conflicts", conflicts)
                            .putIfSet("patch", changes.patch())
                            .putIfSet(
                                    "truncated",
                                    changes.patchFile().isPresent()
                                            || files.size() < changes.files().size()
                                            || conflicts.size()
                                                    < changes.conflicts().size())
                            .put("patch_file", changes.patchFile().orElse(null)));
        }
    }
}
