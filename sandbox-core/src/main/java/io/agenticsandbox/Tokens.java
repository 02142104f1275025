package io.agenticsandbox;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The tenants' bearer tokens in one state folder. Only hashes are stored, and changes take effect at once. */
public interface Tokens {
    /** A token without its secret. */
    record Info(String id, Tenant tenant, Instant createdAt, boolean revoked) {}

    /** A new token. Its secret cannot be retrieved later. */
    record Issued(Info info, SecretValue secret) {}

    Issued create(Tenant tenant);

    List<Info> list();

    /**
     * Revokes a token, and disables the webhooks that it created or last enabled. The tenant keeps everything else.
     */
    void revoke(String id);

    /** Returns the token's tenant, or empty if the secret is unknown or revoked. */
    Optional<Tenant> verify(String secret);

    /** Like {@link #verify}, but looks the token up by its id. */
    default Optional<Tenant> findActive(String id) {
        return list().stream()
                .filter(token -> token.id().equals(id) && !token.revoked())
                .findFirst()
                .map(Info::tenant);
    }
}
