package io.agenticsandbox.internal.lifecycle.model;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.policy.StoredTenant;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** Specs and statuses for tests. */
public final class Specs {
    public static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");

    private Specs() {}

    /** The number gives its id and its place in a list. */
    public static SandboxSpec spec(int number, String tenant, String name) {
        String id = "sb_" + "0".repeat(24) + HexFormat.of().toHexDigits(number);
        return new SandboxSpec(
                id,
                NOW.plusNanos(number),
                StoredTenant.of(Tenant.named(tenant)),
                "",
                name,
                null,
                id,
                false,
                false,
                new SandboxSpec.Request("key-" + number, "digest"),
                false,
                false,
                true,
                List.of(80),
                RuntimeKind.BUBBLEWRAP,
                "image-" + number,
                "version",
                1,
                1L << 30,
                1L << 30,
                false,
                List.of(new SandboxSpec.Volume("data", "volume-" + number, "/data", 1L << 24, true)),
                Map.of("A", "b"),
                List.of(new Rights.Level(List.of(), null, null)),
                true,
                null,
                null,
                null);
    }

    public static SandboxStatus initial() {
        return SandboxStatus.initial(NOW, Map.of(), null, null);
    }

    public static SandboxStatus after(SandboxSpec spec, SandboxStatus start, LifecycleEvent... events) {
        SandboxStatus status = start;
        for (LifecycleEvent event : events) {
            status = Transitions.apply(spec, status, event, NOW).status();
        }
        return status;
    }
}
