package io.agenticsandbox.internal.gateway;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import com.github.dockerjava.api.model.Info;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SecretValue;
import io.agenticsandbox.Settings;
import io.agenticsandbox.TenantSecrets;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.policy.HostPattern;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.schema.Json;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;

/** The table of tenants' secrets. */
public final class SecretStore {
    private static final int MAX_PER_TENANT = 100;
    private static final int MAX_NAME_LENGTH = 100;
    private static final int MAX_VALUE_LENGTH = 8192;
    private static final int MAX_HOSTS = 32;

    /** A stored secret. The hosts are separated by newlines. */
    record Row(
            String tenant,
            String namespace,
            String name,
            String hosts,
            String placeholder,
            String ciphertext,
            Instant updatedAt) {
        List<HostPattern> patterns() {
            return HostPattern.parse(hosts.lines().toList());
        }

        TenantSecrets.Info info() {
            return new TenantSecrets.Info(name, hosts.lines().toList(), updatedAt);
        }
    }

    private final Database database;
    private final SecretCipher cipher;
    /** Spares most starts a query, which would wait for any write to the database. */
    private volatile Set<Owner> owners = Set.of();

    public SecretStore(Database database, Settings settings) {
        this.database = database;
        this.cipher = new SecretCipher(
                settings.secretsKey().orElse(settings.stateDir().resolve("secrets.key")));
    }

    /** Returns an owner's secrets. The listener receives the operation and the secret's name for each change. */
    public TenantSecrets of(Owner owner, BiConsumer<String, String> listener) {
        return new TenantSecrets() {
            @Override
            public Info put(String name, SecretValue value, List<String> hosts) {
                Info info = write(owner, name, value, hosts);
                refreshOwners();
                listener.accept("secret.put", name);
                return info;
            }

            @Override
            public List<Info> list() {
                return rowsOf(owner).stream().map(Row::info).toList();
            }

            @Override
            public void delete(String name) {
                if (database.update(
                                "DELETE FROM secrets WHERE tenant = ? AND namespace = ? AND name = ?",
                                owner.tenant(),
                                owner.namespace(),
                                name)
                        == 0) {
                    throw new SandboxException(NOT_FOUND, "There is no such secret.");
                }
                listener.accept("secret.delete", name);
            }
        };
    }

    /** Reads again who has secrets, because another server on the state folder may have stored one. */
    public synchronized void refreshOwners() {
        owners = Set.copyOf(database.query(Owner.class, "SELECT DISTINCT tenant, namespace FROM secrets"));
    }

    boolean mayHaveSecrets(Owner owner) {
        return owners.contains(owner);
    }

    List<Row> rowsOf(Owner owner) {
        return database.query(
                Row.class,
                "SELECT * FROM secrets WHERE tenant = ? AND namespace = ? ORDER BY name",
                owner.tenant(),
                owner.namespace());
    }

    SecretValue decrypt(Row row) {
        return cipher.decrypt(
                        row.ciphertext(), contextOf(new Owner(row.tenant(), row.namespace()), row.name(), row.hosts()))
                .orElseThrow(
                        () -> new SandboxException(
                                INTERNAL,
                                "The secret " + row.name()
                                        + " cannot be decrypted, because the server's key file is missing or has changed. Set the secret again."));
    }

    /** A replaced secret keeps its placeholder, which running sandboxes already have. */
    private TenantSecrets.Info write(Owner owner, String name, SecretValue value, List<String> hosts) {
        if (name.length() > MAX_NAME_LENGTH || value.reveal().length() > MAX_VALUE_LENGTH || hosts.size() > MAX_HOSTS) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "A secret may have a name of " + MAX_NAME_LENGTH + " characters, a value of " + MAX_VALUE_LENGTH
                            + ", and " + MAX_HOSTS + " hosts.");
        }
        List<HostPattern> patterns = Secrets.check(name, value, hosts);
        if (patterns.contains(HostPattern.INTERNET)) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "A secret for every host could be sent anywhere. Name its hosts.");
        }
        String lines = patterns.stream().map(HostPattern::toString).collect(Collectors.joining("\n"));
        Instant now = Instant.now().truncatedTo(ChronoUnit.MILLIS);
        return database.transaction(() -> {
            database.update(
                    """
        INSERT INTO secrets VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET hosts = excluded.hosts, ciphertext = excluded.ciphertext, updated_at = excluded.updated_at""",
                    owner.tenant(),
                    owner.namespace(),
                    name,
                    lines,
                    Secrets.newPlaceholder(),
                    cipher.encrypt(value, contextOf(owner, name, lines)),
                    now.toString());
            if (database.number("SELECT count(*) FROM secrets WHERE tenant = ?", owner.tenant()) > MAX_PER_TENANT) {
                throw new SandboxException(
                        QUOTA_EXCEEDED, "A tenant may have " + MAX_PER_TENANT + " secrets. Delete one.");
            }
            return new TenantSecrets.Info(name, lines.lines().toList(), now);
        });
    }

    private static String contextOf(Owner owner, String name, String hosts) {
        return Json.text(List.of(owner.tenant(), owner.namespace(), name, hosts));
    }
}
