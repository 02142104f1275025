package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Changes;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.files.Entry;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One path on two sides, at least one of which has it. */
record Difference(
        String path, @Nullable Entry before, @Nullable Entry after) {
    Changes.Change asChange() {
        return new Changes.Change(
                path,
                before == null
                        ? Changes.Status.ADDED
                        : after == null ? Changes.Status.DELETED : Changes.Status.MODIFIED);
    }

    /** Paths as a caller gives them, each a file or a folder. None selects everything. */
    static Predicate<String> selecting(List<String> given) {
        List<String> paths = given.stream().map(Difference::relative).toList();
        return path -> paths.isEmpty()
                || paths.stream()
                        .anyMatch(chosen -> chosen.isEmpty() || path.equals(chosen) || path.startsWith(chosen + "/"));
    }

    static String relative(String given) {
        Path workspace = Path.of(GuestLayout.WORKSPACE);
        Path path = workspace.resolve(given.replace("\0", "")).normalize();
        if (!path.startsWith(workspace)) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "paths must lie in /workspace, and " + quote(given) + " does not.");
        }
        return workspace.relativize(path).toString();
    }
}
