package io.agenticsandbox.internal.database;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.dockerjava.api.model.Info;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Tokens;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.schema.JsonObject;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** A secret has 256 random bits, so a plain hash cannot be searched. */
public record StoredTokens(Database database) implements Tokens {
    private static final Pattern NAME = Pattern.compile("[a-z0-9][a-z0-9._-]{0,62}");

    @Override
    public Issued create(Tenant tenant) {
        if (!NAME.matcher(tenant.name()).matches() || tenant.isOperator()) {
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
                asJson(info.tenant()).toString(),
                info.createdAt().toString());
        return new Issued(info, SecretValue.of(secret));
    }

    @Override
    public List<Info> list() {
        return database.query("SELECT * FROM tokens ORDER BY rowid").stream()
                .map(row -> new Info(
                        row.text("id"),
                        tenantOf(Database.json(row, "tenant")),
                        Instant.parse(row.text("created_at")),
                        row.has("revoked_at")))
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
        return database.query("SELECT tenant FROM tokens WHERE hash = ? AND revoked_at IS NULL", hash(secret)).stream()
                .findFirst()
                .map(row -> tenantOf(Database.json(row, "tenant")));
    }

    public static JsonObject asJson(Tenant tenant) {
        return new JsonObject()
                .put("name", tenant.name())
                .put("token", tenant.tokenId().orElse(null))
                .put("profile", tenant.profile().orElse(null))
                .put("sandboxes", tenant.maxSandboxes().orElse(null))
                .put("memory", tenant.maxMemoryBytes().orElse(null))
                .put("disk", tenant.maxDiskBytes().orElse(null))
                .put("rate", tenant.requestsASecond().orElse(null));
    }

    public static Tenant tenantOf(JsonObject json) {
        Tenant tenant = Tenant.named(json.text("name"));
        tenant = json.string("token").map(tenant::withTokenId).orElse(tenant);
        tenant = json.string("profile").map(tenant::withProfile).orElse(tenant);
        tenant = json.integer("sandboxes").map(tenant::withMaxSandboxes).orElse(tenant);
        tenant = json.integer("memory").map(tenant::withMaxMemoryBytes).orElse(tenant);
        tenant = json.integer("disk").map(tenant::withMaxDiskBytes).orElse(tenant);
        return json.integer("rate").map(tenant::withRequestsASecond).orElse(tenant);
    }

    private static String hash(String secret) {
        return HexFormat.of().formatHex(Ids.sha256().digest(secret.getBytes(UTF_8)));
    }
}
