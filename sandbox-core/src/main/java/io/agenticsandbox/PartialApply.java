package io.agenticsandbox;

import java.util.List;

/** What an apply wrote, and what it was not allowed to. The changes' conflicts were not written either. */
public record PartialApply(Changes written, List<Skipped> skipped) {
    /** The path is relative to /workspace. */
    public record Skipped(String path, String reason) {}
}
