package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.Isolation;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.schema.Quantities;

/** Changes the size of a stopped sandbox. Its memory counts against a quota when it next starts. */
public final class Resizer {
    private final Environment env;
    private final Quotas quotas;

    Resizer(Environment env, Quotas quotas) {
        this.env = env;
        this.quotas = quotas;
    }

    public void resize(SandboxController sandbox, SandboxOptions wanted, Caller caller) throws InterruptedException {
        sandbox.machine.lock.lockInterruptibly();
        try {
            MachineConfig old = sandbox.config();
            SandboxStatus.Size size = new SandboxStatus.Size(
                    wanted.vcpu().orElse(old.vcpu()),
                    wanted.memoryBytes().orElse(old.memoryBytes()),
                    wanted.diskBytes().orElse(old.diskBytes()));
            SandboxController parent = sandbox.parent();
            // Refuses what the sandbox could not have been created with.
            (parent == null
                            ? Grant.of(sandbox.grant().takenBy(caller.tenant()).tenant(), env.policy())
                            : parent.grant().handedDown())
                    .narrowedTo(
                            SandboxOptions.defaults()
                                    .withVcpu(size.vcpu())
                                    .withMemoryBytes(size.memory())
                                    .withDiskBytes(size.disk()),
                            env.policy());
            checkDisk(sandbox.spec(), size.disk());
            sandbox.runLocked(() -> quotas.locked(caller.tenant().name(), () -> {
                new FamilyBudget(env.settings().family()).admitMemory(size.memory() - old.memoryBytes(), sandbox);
                if (size.disk() > old.diskBytes()) {
                    quotas.admitDisk(caller.tenant(), size.disk() - old.diskBytes());
                }
                sandbox.resize(caller.actor(), size);
                return size;
            }));
        } finally {
            sandbox.machine.lock.unlock();
        }
    }

    /**
     * Checks a new disk size. A VM's disk cannot grow, because the host never opens a file system that a guest wrote.
     */
    private static void checkDisk(SandboxSpec spec, long bytes) {
        if (bytes < spec.disk()) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "A disk can only grow. It has " + Quantities.formatSize(spec.disk()) + ".");
        }
        if (bytes > spec.disk()
                && (spec.runtime().isolation() == Isolation.VM || spec.runtime() == RuntimeKind.KUBERNETES)) {
            throw new SandboxException(
                    UNSUPPORTED,
                    "A disk cannot grow on " + spec.runtime().label()
                            + ". Create a copy with `from` and a larger disk.");
        }
    }
}
