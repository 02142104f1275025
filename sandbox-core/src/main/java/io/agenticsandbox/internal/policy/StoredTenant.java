package io.agenticsandbox.internal.policy;

import io.agenticsandbox.Tenant;
import org.jspecify.annotations.Nullable;

/** A {@link Tenant} as the database holds it, in the rows of tokens and sandboxes. */
public record StoredTenant(
        String name,
        @Nullable String token,
        @Nullable String profile,
        @Nullable Long sandboxes,
        @Nullable Long memory,
        @Nullable Long disk,
        @Nullable Long rate) {
    public static StoredTenant of(Tenant tenant) {
        return new StoredTenant(
                tenant.name(),
                tenant.tokenId().orElse(null),
                tenant.profile().orElse(null),
                tenant.maxSandboxes().orElse(null),
                tenant.maxMemoryBytes().orElse(null),
                tenant.maxDiskBytes().orElse(null),
                tenant.requestsASecond().orElse(null));
    }

    public Tenant toTenant() {
        Tenant tenant = Tenant.named(name);
        tenant = token == null ? tenant : tenant.withTokenId(token);
        tenant = profile == null ? tenant : tenant.withProfile(profile);
        tenant = sandboxes == null ? tenant : tenant.withMaxSandboxes(sandboxes);
        tenant = memory == null ? tenant : tenant.withMaxMemoryBytes(memory);
        tenant = disk == null ? tenant : tenant.withMaxDiskBytes(disk);
        return rate == null ? tenant : tenant.withRequestsASecond(rate);
    }
}
