package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.schema.Quantities;
import java.util.stream.Stream;

/** What one tenant may use. The caller holds the registry's lock, so that a check and its consequence are one step. */
final class Quotas {
    private Quotas() {}

    static void admit(SandboxRecord record, SandboxService service) {
        Tenant tenant = record.grant.tenant();
        tenant.maxSandboxes()
                .filter(most -> of(tenant, service).count() >= most)
                .ifPresent(most -> {
                    throw exceeded(most + " sandboxes", "Delete one");
                });
        admitDisk(tenant, record.config.diskBytes(), service);
        admitMachine(record, service);
    }

    static void admitMachine(SandboxRecord record, SandboxService service) {
        Tenant tenant = record.grant.tenant();
        tenant.maxMemoryBytes().ifPresent(most -> {
            long used = of(tenant, service)
                    .filter(other ->
                            !other.equals(record) && (other.holdsSlot || other.state == SandboxInfo.State.CREATING))
                    .mapToLong(other -> other.config.memoryBytes())
                    .sum();
            if (used + record.config.memoryBytes() > most) {
                throw exceeded(Quantities.formatSize(most) + " of memory", "Stop a sandbox, or ask for less memory");
            }
        });
    }

    static void admitDisk(Tenant tenant, long moreBytes, SandboxService service) {
        tenant.maxDiskBytes()
                .filter(most -> of(tenant, service)
                                        .mapToLong(record -> record.config.diskBytes())
                                        .sum()
                                + service.volumes.bytesOf(tenant)
                                + moreBytes
                        > most)
                .ifPresent(most -> {
                    throw exceeded(
                            Quantities.formatSize(most) + " of disk",
                            "Delete a sandbox or a volume, or ask for a smaller one");
                });
    }

    private static Stream<SandboxRecord> of(Tenant tenant, SandboxService service) {
        return service.registry.all().stream()
                .filter(record -> record.owner.tenant().equals(tenant.name()));
    }

    private static SandboxException exceeded(String limit, String remedy) {
        return new SandboxException(
                QUOTA_EXCEEDED, "That would pass this token's quota of " + limit + ". " + remedy + ".");
    }
}
