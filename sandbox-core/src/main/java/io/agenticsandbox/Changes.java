package io.agenticsandbox;

import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * The files that differ, or that were pulled or applied.
 *
 * @param conflicts files that changed on both sides
 * @param patch in git's format. A long patch is truncated to its head and tail
 * @param patchFile the file inside the sandbox that holds the full patch, if it was truncated
 */
public record Changes(List<Change> files, List<String> conflicts, String patch, Optional<String> patchFile) {
    /** The path is relative to /workspace. */
    public record Change(String path, Status status) {}

    /** What happened to a file. */
    public enum Status {
        ADDED,
        MODIFIED,
        DELETED;

        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
