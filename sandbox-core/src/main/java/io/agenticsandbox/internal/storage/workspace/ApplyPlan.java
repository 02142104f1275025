package io.agenticsandbox.internal.storage.workspace;

import io.agenticsandbox.internal.os.JsonRecords;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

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

    byte[] toBytes() throws IOException {
        return JsonRecords.MAPPER.writeValueAsBytes(this);
    }

    static ApplyPlan parse(byte[] bytes) throws IOException {
        ApplyPlan plan = JsonRecords.MAPPER.readValue(bytes, ApplyPlan.class);
        for (Step step : plan.steps()) {
            if (Arrays.stream(step.path().split("/", -1)).anyMatch(part -> part.matches("\\.{0,2}|\\.git"))) {
                throw new IOException("the journal names " + step.path() + ", which no apply writes");
            }
        }
        return plan;
    }
}
