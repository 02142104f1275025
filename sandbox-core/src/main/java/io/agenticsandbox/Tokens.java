package io.agenticsandbox;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The tenants' bearer tokens in one state folder. Only their hashes are stored, and a change holds at once. */
public interface Tokens {
    /** A token without its secret. */
    record Info(String id, Tenant tenant, Instant createdAt, boolean revoked) {}

    /** The secret cannot be had again. */
    record Issued(Info info, SecretValue secret) {}

    Issued create(Tenant tenant);

    List<Info> list();

    /** The tenant keeps all that it has, but the webhooks that this token made or last enabled are disabled. */
    void revoke(String id);

    /** Empty for a secret that is unknown or revoked. */
    Optional<Tenant> verify(String secret);

    /** The same by a token's id. */
    default Optional<Tenant> findActive(String id) {
        return list().stream()
                .filter(token -> token.id().equals(id) && !token.revoked())
                .findFirst()
                .map(Info::tenant);
    }
}
