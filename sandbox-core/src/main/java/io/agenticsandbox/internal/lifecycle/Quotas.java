package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.lifecycle.store.SqliteSandboxStore;
import io.agenticsandbox.internal.lifecycle.store.VolumeStore;
import io.agenticsandbox.schema.Quantities;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Enforces each tenant's token quotas. Stored sandboxes count whether or not this server has loaded them. */
final class Quotas {
    private final Registry registry;
    private final SqliteSandboxStore stored;
    private final VolumeStore volumes;
    private final Map<String, ReentrantLock> locks = new ConcurrentHashMap<>();

    Quotas(Registry registry, SqliteSandboxStore stored, VolumeStore volumes) {
        this.registry = registry;
        this.stored = stored;
        this.volumes = volumes;
    }

    /** Makes a quota check and the action it allows atomic. Each tenant has its own lock, so no other tenant waits. */
    <T> T locked(String tenant, Supplier<T> steps) {
        ReentrantLock lock = locks.computeIfAbsent(tenant, name -> new ReentrantLock());
        lock.lock();
        try {
            return steps.get();
        } finally {
            lock.unlock();
        }
    }

    /** Checks a new sandbox and then runs the step that reserves it. */
    <T> T admit(SandboxController sandbox, Supplier<T> reserve) {
        Tenant tenant = sandbox.grant().tenant();
        if (tenant.maxSandboxes().isEmpty()
                && tenant.maxDiskBytes().isEmpty()
                && tenant.maxMemoryBytes().isEmpty()) {
            return reserve.get();
        }
        return locked(tenant.name(), () -> {
            SqliteSandboxStore.Totals others = stored.totalsOfOthers(tenant.name());
            tenant.maxSandboxes()
                    .filter(max -> of(tenant).count() + others.sandboxes() >= max)
                    .ifPresent(max -> {
                        throw exceeded(max + " sandboxes", "Delete one");
                    });
            requireDisk(tenant, others.diskBytes() + sandbox.spec().disk());
            admitMachine(sandbox, other -> other.machine.isPresent() || other.machine.lock.isLocked());
            return reserve.get();
        });
    }

    /** Does no I/O. Sandboxes that are being created count too. */
    void admitMachine(SandboxController sandbox, Predicate<SandboxController> hasSlot) {
        Tenant tenant = sandbox.grant().tenant();
        tenant.maxMemoryBytes().ifPresent(max -> {
            long used = of(tenant)
                    .filter(other -> !other.equals(sandbox)
                            && (hasSlot.test(other) || other.status().state() == State.CREATING))
                    .mapToLong(other -> other.spec().memory())
                    .sum();
            if (used + sandbox.spec().memory() > max) {
                throw exceeded(Quantities.formatSize(max) + " of memory", "Stop a sandbox, or ask for less memory");
            }
        });
    }

    /** The caller holds the tenant's lock. */
    void admitDisk(Tenant tenant, long moreBytes) {
        requireDisk(tenant, stored.totalsOfOthers(tenant.name()).diskBytes() + moreBytes);
    }

    /** Checks the disk quota, adding {@code moreBytes} to the sizes of the loaded sandboxes and the volumes. */
    private void requireDisk(Tenant tenant, long moreBytes) {
        tenant.maxDiskBytes().ifPresent(max -> {
            long used = of(tenant).mapToLong(sandbox -> sandbox.spec().disk()).sum() + volumes.bytesOf(tenant.name());
            if (used + moreBytes > max) {
                throw exceeded(
                        Quantities.formatSize(max) + " of disk",
                        "Delete a sandbox or a volume, or ask for a smaller one");
            }
        });
    }

    private Stream<SandboxController> of(Tenant tenant) {
        return registry.reserved()
                .filter(sandbox -> sandbox.spec().tenant().name().equals(tenant.name()));
    }

    private static SandboxException exceeded(String limit, String remedy) {
        return new SandboxException(
                QUOTA_EXCEEDED, "That would pass this token's quota of " + limit + ". " + remedy + ".");
    }
}
