package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.build.ImageCatalog;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.lifecycle.model.Transitions;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.runtime.MachineConfig;
import java.time.InstantSource;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The user of a session.
 *
 * @param insideOf the sandbox that the caller runs in. Sandboxes that the caller creates are its children.
 */
public record Caller(
        Tenant tenant, Owner owner, @Nullable SandboxController insideOf, Optional<String> lease, InstantSource clock) {
    public static Caller of(SessionOptions options, Registry registry, InstantSource clock) {
        Checks.namespace(options.namespace());
        if (options.insideOf().isEmpty()) {
            Owner owner = new Owner(options.tenant().name(), options.namespace());
            return new Caller(options.tenant(), owner, null, options.lease(), clock);
        }
        SandboxController home = registry.withId(options.insideOf().get())
                .orElseThrow(() -> new SandboxException(NOT_FOUND, "The sandbox that this call comes from has ended."));
        return new Caller(home.grant().tenant(), home.spec().owner(), home, options.lease(), clock);
    }

    public Actor actor() {
        return new Actor(lease.orElse(null), insideOf == null ? null : insideOf.id(), false);
    }

    public boolean sees(SandboxController sandbox) {
        return owner.sees(sandbox.spec().owner())
                && (insideOf == null || sandbox.lineage().anyMatch(insideOf::equals));
    }

    /** Refuses a sandbox that someone else has leased. */
    public SandboxController admitted(SandboxController sandbox) {
        Transitions.requireAccess(sandbox.spec(), sandbox.status(), actor(), clock.instant());
        return sandbox;
    }

    public void requireOutside(String what) {
        if (insideOf != null) {
            throw new SandboxException(
                    DENIED, what + " out of reach from inside a sandbox. Leave that to the caller outside.");
        }
    }

    /**
     * Stops a caller inside a sandbox from choosing another of the tenant's private images, which may hold files that
     * the sandbox must not see.
     */
    void requireImageOpen(MachineConfig wanted, MachineConfig above, ImageCatalog images) {
        if (!wanted.image().equals(above.image()) && images.isPrivate(wanted.image())) {
            requireOutside("The tenant's other images are");
        }
    }

    /** Names the caller in the audit log. */
    public String label() {
        return insideOf != null ? insideOf.id() : tenant.tokenId().orElse(tenant.name());
    }
}
