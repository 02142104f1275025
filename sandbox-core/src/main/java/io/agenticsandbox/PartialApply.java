package io.agenticsandbox;

import java.util.List;

/** The changes that an apply wrote, and those it was not allowed to write. Conflicts were not written either. */
public record PartialApply(Changes written, List<Skipped> skipped) {
    /** The path is relative to /workspace. */
    public record Skipped(String path, String reason) {}
}
