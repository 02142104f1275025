package io.agenticsandbox.internal.events;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Webhooks;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.policy.Owner;
import java.net.URI;
import java.time.Instant;
import java.util.List;

/** The table of webhooks. */
record WebhookStore(Database database) {
    private static final int MAX_PER_TENANT = 16;

    /** Stored for a caller without a token, because NULL means that the token is unknown. */
    private static final String NO_TOKEN = "";

    // Format 1 did not store the token, so any token of the tenant that was valid at the time may have made the
    // webhook.
    private static final String SELECT_IF_ENABLED = """
        SELECT id FROM webhooks AS hook WHERE id = ? AND CASE
          WHEN token IS NOT NULL THEN NOT EXISTS (SELECT 1 FROM tokens WHERE id = hook.token AND revoked_at IS NOT NULL)
          ELSE NOT EXISTS (
            SELECT 1 FROM tokens WHERE json_extract(tenant, '$.name') = hook.tenant
            AND julianday(hook.created_at) BETWEEN julianday(created_at) AND julianday(revoked_at))
        END""";

    /** A stored webhook. The types are separated by newlines. */
    record Row(String id, String tenant, String namespace, URI url, String types, String secret, Instant createdAt) {
        Owner owner() {
            return new Owner(tenant, namespace);
        }

        Webhooks.Info info() {
            return new Webhooks.Info(id, url, types.lines().toList(), createdAt);
        }

        /** Leaves out the secret. */
        @Override
        public String toString() {
            return id;
        }
    }

    List<Row> all() {
        return database.query(
                Row.class, "SELECT id, tenant, namespace, url, types, secret, created_at FROM webhooks ORDER BY rowid");
    }

    void insert(Row row, Tenant caller) {
        database.transaction(() -> {
            if (database.number("SELECT count(*) FROM webhooks WHERE tenant = ?", row.tenant()) >= MAX_PER_TENANT) {
                throw new SandboxException(
                        QUOTA_EXCEEDED, "A tenant may have " + MAX_PER_TENANT + " webhooks. Delete one.");
            }
            return database.update(
                    "INSERT INTO webhooks (id, tenant, namespace, url, types, secret, created_at, token)"
                            + " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    row.id(),
                    row.tenant(),
                    row.namespace(),
                    row.url().toString(),
                    row.types(),
                    row.secret(),
                    row.createdAt().toString(),
                    caller.tokenId().orElse(NO_TOKEN));
        });
    }

    /** False once the webhook's token is revoked. Never cached, because another process revokes tokens. */
    boolean isEnabled(String id) {
        return !database.column(SELECT_IF_ENABLED, id).isEmpty();
    }

    /** Ties the webhook to the caller's token. Returns false if there is no such webhook. */
    boolean enable(String id, Tenant caller) {
        String token = caller.tokenId().orElse(NO_TOKEN);
        return database.update("UPDATE webhooks SET token = ? WHERE id = ?", token, id) > 0;
    }

    void delete(String id) {
        database.update("DELETE FROM webhooks WHERE id = ?", id);
    }
}
