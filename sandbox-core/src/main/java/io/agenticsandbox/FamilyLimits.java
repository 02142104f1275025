package io.agenticsandbox;

import java.util.function.Consumer;

/** Limits shared by a family: a top-level sandbox and all its descendants. Immutable. */
public final class FamilyLimits implements Cloneable {
    private int sandboxes = 64;
    private long memoryBytes = 64L << 30;
    private int depth = 4;
    private int checkpoints = 16;

    private FamilyLimits() {}

    public static FamilyLimits defaults() {
        return new FamilyLimits();
    }
    /** Limits the number of sandboxes, including the top-level sandbox. */
    public FamilyLimits withSandboxes(int value) {
        return with(copy -> copy.sandboxes = value);
    }

    public int sandboxes() {
        return sandboxes;
    }

    public FamilyLimits withMemoryBytes(long value) {
        return with(copy -> copy.memoryBytes = value);
    }

    public long memoryBytes() {
        return memoryBytes;
    }

    /** Limits the number of generations below the top-level sandbox. */
    public FamilyLimits withDepth(int value) {
        return with(copy -> copy.depth = value);
    }

    public int depth() {
        return depth;
    }

    public FamilyLimits withCheckpoints(int value) {
        return with(copy -> copy.checkpoints = value);
    }

    public int checkpoints() {
        return checkpoints;
    }

    private FamilyLimits with(Consumer<FamilyLimits> change) {
        return Copies.changed(super::clone, change);
    }
}
