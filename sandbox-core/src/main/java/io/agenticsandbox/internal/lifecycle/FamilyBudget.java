package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.FamilyLimits;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.schema.Quantities;
import java.util.List;

/** Enforces a family's limits. A caller that will use the checked resources holds the family's commit lock. */
record FamilyBudget(FamilyLimits limits) {
    void admit(int children, MachineConfig config, SandboxController parent) {
        List<SandboxController> family = familyOf(parent);
        if (parent.lineage().count() > limits.depth()) {
            throw exceeded("a depth of " + limits.depth() + " generations", "Spawn from higher up", "--max-depth");
        }
        if (family.size() + children > limits.sandboxes()) {
            throw exceeded(limits.sandboxes() + " sandboxes", "Delete some, or pass ephemeral", "--max-family");
        }
        admitMemory(children * config.memoryBytes(), parent);
    }

    void admitMemory(long moreBytes, SandboxController member) {
        List<SandboxController> family = familyOf(member);
        long used = family.stream().mapToLong(one -> one.spec().memory()).sum();
        if (moreBytes > 0 && used + moreBytes > limits.memoryBytes()) {
            throw exceeded(
                    Quantities.formatSize(limits.memoryBytes()) + " of memory",
                    "Delete some sandboxes, or ask for less memory",
                    "--max-family-memory");
        }
    }

    /** Checks the checkpoint limit. The automatic before-adopt checkpoint does not count. */
    void admitCheckpoint(SandboxController owner) {
        long saved = familyOf(owner).stream()
                .flatMap(member -> member.status().checkpoints().stream())
                .filter(checkpoint -> !checkpoint.name().equals(Checkpoints.BEFORE_ADOPT))
                .count();
        if (saved >= limits.checkpoints()) {
            throw exceeded(limits.checkpoints() + " checkpoints", "Delete one", "--max-checkpoints");
        }
    }

    private static List<SandboxController> familyOf(SandboxController member) {
        return member.lineage().toList().getLast().tree();
    }

    private static SandboxException exceeded(String limit, String remedy, String flag) {
        return new SandboxException(
                QUOTA_EXCEEDED,
                "This family of sandboxes would pass its budget of " + limit + ". " + remedy
                        + ", or ask the operator to raise " + flag + ".");
    }
}
