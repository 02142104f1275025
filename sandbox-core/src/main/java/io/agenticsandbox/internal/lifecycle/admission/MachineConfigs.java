package io.agenticsandbox.internal.lifecycle.admission;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.schema.Quantities;
import java.util.function.LongFunction;

/** Gives a new sandbox its size and image, within what the operator and its parent allow. */
final class MachineConfigs {
    private static final long MIN_MEMORY = 64L << 20;
    private static final long MIN_DISK = 8L << 20;

    private MachineConfigs() {}

    static MachineConfig of(SandboxOptions wanted, Grant above, ServerPolicy offer) {
        Settings settings = offer.settings();
        MachineConfig usual = above.config();
        boolean isChild = above.scope() != Grant.Scope.OPEN;
        MachineConfig config = usual.withImage(wanted.image()
                        .filter(name -> !name.equals(usual.image()))
                        .map(name ->
                                offer.images().permitted(name, above.tenant().name()))
                        .orElse(usual.image()))
                .withSize(
                        wanted.vcpu().orElse(usual.vcpu()),
                        wanted.memoryBytes().orElse(usual.memoryBytes()),
                        wanted.diskBytes().orElse(usual.diskBytes()))
                .withGpu(wanted.gpu().orElse(usual.gpu()));
        if (config.gpu() && !usual.gpu()) {
            throw new SandboxException(DENIED, "gpu needs the server's --gpu, and a parent that has it.");
        }
        if (config.vcpu() < 1 || config.memoryBytes() < MIN_MEMORY || config.diskBytes() < MIN_DISK) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "A sandbox needs at least vcpu 1, memory 64M and disk 8M. A bare number counts bytes.");
        }

        requireWithin("vcpu", config.vcpu(), usual.vcpu(), isChild ? 0 : settings.maxVcpu(), Long::toString);
        requireWithin(
                "memory",
                config.memoryBytes(),
                usual.memoryBytes(),
                isChild ? 0 : settings.maxMemoryBytes(),
                Quantities::formatSize);
        requireWithin(
                "disk",
                config.diskBytes(),
                usual.diskBytes(),
                isChild ? 0 : settings.maxDiskBytes(),
                Quantities::formatSize);
        return config;
    }

    private static void requireWithin(String what, long wanted, long usual, long ceiling, LongFunction<String> shown) {
        long most = Math.max(usual, ceiling);
        if (wanted > most) {
            throw new SandboxException(
                    DENIED,
                    what + " " + shown.apply(wanted) + " is more than " + shown.apply(most)
                            + (ceiling == 0
                                    ? ", which its parent or profile has. Ask for less."
                                    : ". Ask for less, or ask the operator to raise --max-" + what + "."));
        }
    }
}
