package io.agenticsandbox.internal.storage.workspace;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * What one apply is about to do. The journal stores it, so that another process can undo the apply.
 *
 * @param folderModes the folders above the changed paths that existed before
 */
record ApplyPlan(List<Step> steps, Map<String, Integer> folderModes) {
    enum Action {
        ADD,
        REPLACE,
        DELETE
    }

    /** The digest identifies the new file's mode and content. A deletion has an empty one. */
    record Step(Action action, String path, String digest) {
        /** The outermost comes first. */
        List<String> folders() {
            List<String> folders = new ArrayList<>();
            for (int slash = path.indexOf('/'); slash >= 0; slash = path.indexOf('/', slash + 1)) {
                folders.add(path.substring(0, slash));
            }
            return folders;
        }
    }

    byte[] toBytes() {
        return Json.bytes(Map.of(
                "steps",
                steps.stream()
                        .map(step -> Map.of("action", step.action.name(), "path", step.path, "digest", step.digest))
                        .toList(),
                "folders",
                folderModes.entrySet().stream()
                        .map(folder -> Map.of("path", folder.getKey(), "mode", folder.getValue()))
                        .toList()));
    }

    static ApplyPlan parse(byte[] bytes) throws IOException {
        JsonObject stored = JsonObject.of(Json.parse(bytes));
        List<Step> steps = new ArrayList<>();
        for (JsonObject step : stored.objects("steps")) {
            String path = step.text("path");
            if (Arrays.stream(path.split("/", -1)).anyMatch(part -> part.matches("\\.{0,2}|\\.git"))) {
                throw new IOException("the journal names " + path + ", which no apply writes");
            }
            steps.add(new Step(Action.valueOf(step.text("action")), path, step.text("digest")));
        }
        return new ApplyPlan(
                steps,
                stored.objects("folders").stream()
                        .collect(Collectors.toMap(
                                folder -> folder.text("path"),
                                folder -> folder.integer("mode").orElseThrow().intValue())));
    }
}
