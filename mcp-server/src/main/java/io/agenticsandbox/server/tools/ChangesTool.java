package io.agenticsandbox.server.tools;

import io.agenticsandbox.Branch;
import io.agenticsandbox.Changes;
import io.agenticsandbox.PartialApply;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import java.util.List;

/** The changes tool. */
final class ChangesTool {
    private ChangesTool() {}

    static ToolResult call(ToolCall call) throws InterruptedException {
        List<String> paths = call.arguments().strings("paths");
        String action = call.arguments().text("action");
        boolean isPartial = call.arguments().flag("partial");
        if (isPartial && !action.equals("apply")) {
            throw new InvalidValueException("partial is for the action apply. Leave it out.");
        }
        if (action.equals("branch") && paths.size() > 1) {
            throw new InvalidValueException("For branch, paths may name one submodule.");
        }
        try (Sandbox sandbox = call.acquire()) {
            JsonObject fields = switch (action) {
                case "pull" -> fields(sandbox.pull(paths));
                case "apply" -> isPartial ? fields(sandbox.applyPartly(paths)) : fields(sandbox.apply(paths));
                case "branch" -> fields(sandbox.branch(paths.stream().findFirst()), call);
                default -> fields(sandbox.diff(paths));
            };
            return ToolResult.in(sandbox, fields);
        }
    }

    private static JsonObject fields(Changes changes) {
        List<JsonObject> files = ToolResult.leading(
                changes.files().stream()
                        .map(file -> new JsonObject()
                                .put("path", file.path())
                                .put("status", file.status().label()))
                        .toList(),
                6000);
        List<String> conflicts = ToolResult.leading(changes.conflicts(), 2500);
        return new JsonObject()
                .put("changed", changes.files().size())
                .put("files", files)
                .putIfSet("conflicts", conflicts)
                .putIfSet("patch", changes.patch())
                .putIfSet(
                        "truncated",
                        changes.patchFile().isPresent()
                                || files.size() < changes.files().size()
                                || conflicts.size() < changes.conflicts().size())
                .put("patch_file", changes.patchFile().orElse(null));
    }

    private static JsonObject fields(PartialApply applied) {
        List<JsonObject> skipped = ToolResult.leading(
                applied.skipped().stream()
                        .map(file -> new JsonObject().put("path", file.path()).put("reason", file.reason()))
                        .toList(),
                15_000);
        return fields(applied.written())
                .putIfSet("skipped", skipped)
                .putIfSet("truncated", skipped.size() < applied.skipped().size());
    }

    private static JsonObject fields(Branch branch, ToolCall call) {
        JsonObject fields = new JsonObject().put("branch", branch.name()).put("commits", branch.commits());
        return branch.bundle()
                .map(file -> FileTools.withLocation(fields, file, call))
                .orElse(fields);
    }
}
