package io.agenticsandbox;

import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * The files that differ, or that were pulled or applied.
 *
 * @param conflicts files that changed on both sides
 * @param patch in git's format; its head and tail if it is long
 * @param patchFile where a cut patch is whole, inside the sandbox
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
