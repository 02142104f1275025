package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Lease;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.build.ImageCatalog;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.runtime.MachineConfig;
import java.security.MessageDigest;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Who uses a session.
 *
 * @param insideOf the sandbox that the caller runs in. Whatever it creates is that one's child.
 */
record Caller(Tenant tenant, Owner owner, @Nullable SandboxRecord insideOf, Optional<String> lease) {
    static Caller of(SessionOptions options, Registry registry) {
        Checks.namespace(options.namespace());
        if (options.insideOf().isEmpty()) {
            return new Caller(
                    options.tenant(), new Owner(options.tenant().name(), options.namespace()), null, options.lease());
        }
        SandboxRecord home = registry.withId(options.insideOf().get())
                .orElseThrow(() -> new SandboxException(NOT_FOUND, "The sandbox that this call comes from has ended."));
        return new Caller(home.grant.tenant(), home.owner, home, options.lease());
    }

    boolean sees(SandboxRecord record) {
        return owner.sees(record.owner) && (insideOf == null || record.isWithin(insideOf));
    }

    /** A sandbox may always use itself. */
    SandboxRecord admitted(SandboxRecord record) {
        Optional<Lease> held = record.activeLease();
        if (held.isPresent()
                && !record.equals(insideOf)
                && !lease.filter(token -> MessageDigest.isEqual(
                                token.getBytes(UTF_8), held.get().token().getBytes(UTF_8)))
                        .isPresent()) {
            throw new SandboxException(
                    CONFLICT,
                    "The sandbox is leased until " + held.get().expiresAt()
                            + ". Wait, or send the lease's token as the header Sandbox-Lease.");
        }
        return record;
    }

    void requireOutside(String what) {
        if (insideOf != null) {
            throw new SandboxException(
                    DENIED, what + " out of reach from inside a sandbox. Leave that to the caller outside.");
        }
    }

    /** A tenant's own image may hold files that its other sandboxes are not to see. */
    void requireImageOpen(MachineConfig wanted, MachineConfig above, ImageCatalog images) {
        if (!wanted.image().equals(above.image()) && images.isPrivate(wanted.image())) {
            requireOutside("The tenant's other images are");
        }
    }

    /** For the audit log. */
    String label() {
        return insideOf != null ? insideOf.id : tenant.tokenId().orElse(tenant.name());
    }
}
