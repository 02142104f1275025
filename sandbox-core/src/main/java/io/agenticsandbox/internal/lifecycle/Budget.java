package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.FamilyLimits;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.schema.Quantities;
import java.util.List;

/** What one family may use. The caller holds the registry's lock, so that a check and its consequence are one step. */
final class Budget {
    private Budget() {}

    static void admit(int children, MachineConfig config, SandboxRecord parent, FamilyLimits limits) {
        List<SandboxRecord> family = parent.family();
        if (parent.lineage().count() > limits.depth()) {
            throw exceeded("a depth of " + limits.depth() + " generations", "Spawn from higher up", "--max-depth");
        }
        if (family.size() + children > limits.sandboxes()) {
            throw exceeded(limits.sandboxes() + " sandboxes", "Delete some, or pass ephemeral", "--max-family");
        }
        if (family.stream().mapToLong(member -> member.config.memoryBytes()).sum() + children * config.memoryBytes()
                > limits.memoryBytes()) {
            throw exceeded(
                    Quantities.formatSize(limits.memoryBytes()) + " of memory",
                    "Delete some sandboxes, or ask for less memory",
                    "--max-family-memory");
        }
    }

    static void admitCheckpoint(SandboxRecord owner, FamilyLimits limits) {
        if (owner.family().stream().mapToLong(member -> member.states.counted()).sum() >= limits.checkpoints()) {
            throw exceeded(limits.checkpoints() + " checkpoints", "Delete one", "--max-checkpoints");
        }
    }

    private static SandboxException exceeded(String limit, String remedy, String flag) {
        return new SandboxException(
                QUOTA_EXCEEDED,
                "This family of sandboxes would pass its budget of " + limit + ". " + remedy
                        + ", or ask the operator to raise " + flag + ".");
    }
}
