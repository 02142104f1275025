package io.agenticsandbox.internal.database;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Tokens;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.JsonRecords;
import io.agenticsandbox.internal.policy.StoredTenant;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The table of tokens. A secret has 256 random bits, so an unsalted hash is enough. */
public record StoredTokens(Database database) implements Tokens {
    public static final Pattern TENANT_NAME = Pattern.compile("[a-z0-9][a-z0-9._-]{0,62}");

    private record Row(
            String id,
            String tenant,
            Instant createdAt,
            @Nullable Instant revokedAt) {}

    @Override
    public Issued create(Tenant tenant) {
        if (!TENANT_NAME.matcher(tenant.name()).matches() || tenant.isOperator()) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "The tenant's name " + quote(tenant.name())
                            + " cannot be used. Take up to 63 small letters, digits, dots and dashes, and not `operator`.");
        }
        String id = "tok_" + Ids.randomHex(6);
        String secret = "asb_" + Ids.randomHex(32);
        Info info = new Info(id, tenant.withTokenId(id), Instant.now(), false);
        database.update(
                "INSERT INTO tokens VALUES (?, ?, ?, ?, NULL)",
                id,
                hash(secret),
                JsonRecords.write(StoredTenant.of(info.tenant())),
                info.createdAt().toString());
        return new Issued(info, SecretValue.of(secret));
    }

    @Override
    public List<Info> list() {
        return database
                .query(Row.class, "SELECT id, tenant, created_at, revoked_at FROM tokens ORDER BY rowid")
                .stream()
                .map(row -> new Info(row.id(), tenantOf(row.tenant()), row.createdAt(), row.revokedAt() != null))
                .toList();
    }

    @Override
    public void revoke(String id) {
        if (database.update(
                        "UPDATE tokens SET revoked_at = coalesce(revoked_at, ?) WHERE id = ?",
                        Instant.now().toString(),
                        id)
                == 0) {
            throw new SandboxException(NOT_FOUND, "There is no token with that id. `token list` shows them.");
        }
    }

    @Override
    public Optional<Tenant> verify(String secret) {
        return database.column("SELECT tenant FROM tokens WHERE hash = ? AND revoked_at IS NULL", hash(secret)).stream()
                .findFirst()
                .map(StoredTokens::tenantOf);
    }

    @Override
    public Optional<Tenant> findActive(String id) {
        return database.column("SELECT tenant FROM tokens WHERE id = ? AND revoked_at IS NULL", id).stream()
                .findFirst()
                .map(StoredTokens::tenantOf);
    }

    private static Tenant tenantOf(String json) {
        return JsonRecords.readStored(json, StoredTenant.class).toTenant();
    }

    private static String hash(String secret) {
        return HexFormat.of().formatHex(Ids.sha256().digest(secret.getBytes(UTF_8)));
    }
}
