package io.agenticsandbox.internal.lifecycle.store;

import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import io.agenticsandbox.internal.os.JsonRecords;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The rows of durable sandboxes. All servers on a state folder share them, and each family is owned by one server at a
 * time.
 */
public final class SqliteSandboxStore implements SandboxStore {
    private static final String SELECT = "SELECT spec, status, server FROM sandboxes WHERE ";
    private static final String NARROWED_NAME = "tenant = ? AND namespace = ? AND name = ?";

    /** The sandboxes of a tenant, and the sizes of their disks together. */
    public record Totals(long sandboxes, long diskBytes) {
        public static final Totals NONE = new Totals(0, 0);
    }

    private record JsonRow(String spec, String status, String server) {}

    private record BaselineRow(String root, String files) {}

    private final Database database;
    private final StorageRefs refs;
    private final String realm;
    private final Supplier<String> server;

    /**
     * @param realm keeps the sandboxes of `serve` apart from those of `stdio`
     * @param server gives this server's id
     */
    public SqliteSandboxStore(Database database, String realm, Supplier<String> server) {
        this.database = database;
        this.refs = new StorageRefs(database);
        this.realm = realm;
        this.server = server;
    }

    /** Prepares the JSON bindings, which would otherwise delay the first request. */
    public static void warmUp() {
        for (Class<?> type : List.of(SandboxSpec.class, SandboxStatus.class, JsonRow.class)) {
            var unusedReader = JsonRecords.MAPPER.readerFor(type);
            var unusedWriter = JsonRecords.MAPPER.writerFor(type);
        }
    }

    @Override
    public void commit(List<Change> changes, @Nullable Baseline baseline) {
        String owner = server.get();
        database.transaction(() -> {
            changes.forEach(change -> write(change, baseline, owner));
            return true;
        });
    }

    /** Makes this server the owner of a family and commits the changes. False if the last owner is not the one given. */
    public boolean takeOver(String family, String lastOwner, List<Change> changes) {
        String owner = server.get();
        return database.transaction(() -> {
            if (database.update(
                            "UPDATE sandboxes SET server = ? WHERE family = ? AND server = ?", owner, family, lastOwner)
                    == 0) {
                return false;
            }
            changes.forEach(change -> write(change, null, owner));
            return true;
        });
    }

    @Override
    public List<Row> list(RowFilter filter, Position after, int limit) {
        StringBuilder condition = new StringBuilder("realm = ?");
        List<@Nullable Object> values = new ArrayList<>(List.of(realm));
        BiConsumer<String, @Nullable String> require = (column, value) -> {
            if (value != null) {
                condition.append(" AND ").append(column).append(" = ?");
                values.add(value);
            }
        };
        require.accept("tenant", filter.tenant());
        require.accept("namespace", filter.namespace());
        require.accept("family", filter.family());
        require.accept("parent", filter.parent());
        // A filter can have more labels than SQLite allows terms, so they are one JSON value.
        if (!filter.labels().isEmpty()) {
            condition.append("""
                     AND NOT EXISTS (SELECT 1 FROM json_each(?) wanted WHERE NOT EXISTS (
                        SELECT 1 FROM json_each(status, '$.labels') own WHERE own.key = wanted.key AND own.value = wanted.value))
                    """);
            values.add(JsonRecords.write(filter.labels()));
        }
        values.addAll(List.of(after.createdNanos(), after.id(), limit));
        return rows(condition + " AND (created, id) > (?, ?) ORDER BY created, id LIMIT ?", values.toArray());
    }

    @Override
    public List<Row> withRequestKey(ScopedName key) {
        return rows(
                "realm = ? AND tenant = ? AND namespace = ? AND request_key = ?",
                realm,
                key.owner().tenant(),
                key.owner().namespace(),
                key.name());
    }

    public Optional<Row> withId(String id) {
        return rows("id = ? AND realm = ?", id, realm).stream().findFirst();
    }

    public Optional<Row> named(ScopedName name) {
        return rows(
                        "realm = ? AND tenant = ? AND namespace = ? AND name = ?",
                        realm,
                        name.owner().tenant(),
                        name.owner().namespace(),
                        name.name())
                .stream()
                .findFirst();
    }

    /** The families of every tenant's sandboxes with this id or name. */
    public List<String> familiesOf(String reference) {
        return database.column(
                "SELECT family FROM sandboxes WHERE realm = ? AND (id = ? OR name = ?)", realm, reference, reference);
    }

    /** The id of the server that owns a family, or that owned it last. */
    public Optional<String> ownerOf(String family) {
        return database.column("SELECT server FROM sandboxes WHERE id = ?", family).stream()
                .findFirst();
    }

    /** The ids of both realms. */
    public Set<String> allIds() {
        return Set.copyOf(database.column("SELECT id FROM sandboxes"));
    }

    /** Parents come before their children. */
    public List<Row> family(String id) {
        return rows("family = ? ORDER BY rowid", id);
    }

    /** Families that other servers own, and in which a machine was starting or running, or a port is exposed. */
    public List<String> activeFamiliesOfOthers() {
        return database.column("""
        SELECT family FROM sandboxes INDEXED BY sandboxes_active WHERE realm = ? AND active AND server != ?
        UNION SELECT family FROM sandboxes INDEXED BY sandboxes_exposed
        WHERE realm = ? AND json_array_length(status, '$.ports') > 0 AND server != ?""", realm, server.get(), realm, server.get());
    }

    /** Families that other servers own, with no preserved member and no change of state after this time. */
    public List<String> staleFamiliesOfOthers(Instant time) {
        String text = time.toString();
        return database.column("""
                SELECT id FROM sandboxes head INDEXED BY sandboxes_by_age
                WHERE realm = ? AND parent IS NULL AND state_since <= ? AND server != ? AND NOT EXISTS (
                    SELECT 1 FROM sandboxes WHERE family = head.id AND (json_extract(spec, '$.preserve') OR state_since > ?))
                """, realm, text, server.get(), text);
    }

    /** Counts the rows that this server does not own. */
    public Totals totalsOfOthers(String tenant) {
        return database
                .query(
                        Totals.class,
                        "SELECT count(*) AS sandboxes, coalesce(sum(disk), 0) AS disk_bytes FROM sandboxes WHERE realm = ? AND tenant = ? AND server != ?",
                        realm,
                        tenant,
                        server.get())
                .stream()
                .findFirst()
                .orElse(Totals.NONE);
    }

    @Override
    public Optional<Baseline> baseline(String id) {
        return database.query(BaselineRow.class, "SELECT root, files FROM baselines WHERE id = ?", id).stream()
                .findFirst()
                .map(row -> Baseline.parse(id, row.root(), row.files()));
    }

    /** Both realms count, because they share images and volumes. */
    @Override
    public boolean uses(String tenant, String imageOrVolume) {
        return !database.column("""
                SELECT id FROM sandboxes WHERE tenant = ? AND (json_extract(spec, '$.image') = ? OR EXISTS (
                    SELECT 1 FROM json_each(spec, '$.volumes') WHERE json_extract(value, '$.storage') = ?)) LIMIT 1
                """, tenant, imageOrVolume, imageOrVolume).isEmpty();
    }

    @Override
    public boolean isNarrowed(ScopedName name) {
        return !database.column(
                        "SELECT name FROM narrowed_names WHERE " + NARROWED_NAME,
                        name.owner().tenant(),
                        name.owner().namespace(),
                        name.name())
                .isEmpty();
    }

    @Override
    public void setNarrowed(ScopedName name, boolean isNarrowed) {
        if (isNarrowed != isNarrowed(name)) {
            database.update(
                    isNarrowed
                            ? "INSERT OR IGNORE INTO narrowed_names VALUES (?, ?, ?)"
                            : "DELETE FROM narrowed_names WHERE " + NARROWED_NAME,
                    name.owner().tenant(),
                    name.owner().namespace(),
                    name.name());
        }
    }

    private void write(Change change, @Nullable Baseline baseline, String owner) {
        SandboxSpec spec = change.spec();
        long version = change.before().version();
        boolean isDeleted = change.after().deletionReason().isPresent();
        if (version == 0) {
            insert(spec, change.after(), owner);
        } else if ((isDeleted
                        ? database.update(
                                "DELETE FROM sandboxes WHERE id = ? AND version = ? AND server = ?",
                                spec.id(),
                                version,
                                owner)
                        : database.update(
                                "UPDATE sandboxes SET status = ?, disk = ? WHERE id = ? AND version = ? AND server = ?",
                                JsonRecords.write(change.after()),
                                spec.sizedBy(change.after()).disk(),
                                spec.id(),
                                version,
                                owner))
                == 0) {
            throw SandboxStore.staleVersion(spec.id());
        }
        List<String> storage = isDeleted ? List.of() : change.after().storageNames();
        if (!storage.equals(change.before().storageNames())) {
            refs.set(
                    spec.id(),
                    storage.stream()
                            .map(name -> new StorageRefs.StorageRef(name, spec.runtime()))
                            .toList(),
                    owner);
        }
        writeBaselines(
                spec.id(),
                change.before().baselineIds(),
                isDeleted ? Set.of() : change.after().baselineIds(),
                baseline);
    }

    private void insert(SandboxSpec spec, SandboxStatus status, String owner) {
        if (database.update(
                        "INSERT INTO sandboxes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
                        spec.id(),
                        realm,
                        spec.tenant().name(),
                        spec.namespace(),
                        spec.name(),
                        spec.family(),
                        owner,
                        Position.of(spec).createdNanos(),
                        spec.disk(),
                        JsonRecords.write(spec),
                        JsonRecords.write(status))
                == 0) {
            throw withId(spec.id()).isPresent()
                    ? SandboxStore.staleVersion(spec.id())
                    : SandboxStore.nameTaken(spec.name());
        }
    }

    private void writeBaselines(String sandbox, Set<String> before, Set<String> after, @Nullable Baseline baseline) {
        if (baseline != null
                && after.contains(baseline.id())
                && database.column("SELECT id FROM baselines WHERE id = ?", baseline.id())
                        .isEmpty()) {
            database.update(
                    "INSERT INTO baselines VALUES (?, ?, ?)", baseline.id(), baseline.root(), baseline.filesAsJson());
        }
        for (String id : after) {
            if (!before.contains(id)) {
                database.update("INSERT INTO baseline_refs VALUES (?, ?)", id, sandbox);
            }
        }
        for (String id : before) {
            if (!after.contains(id)) {
                database.update("DELETE FROM baseline_refs WHERE baseline = ? AND sandbox = ?", id, sandbox);
                database.update(
                        "DELETE FROM baselines WHERE id = ? AND NOT EXISTS (SELECT 1 FROM baseline_refs WHERE baseline = ?)",
                        id,
                        id);
            }
        }
    }

    private List<Row> rows(String condition, @Nullable Object... values) {
        return database.query(JsonRow.class, SELECT + condition, values).stream()
                .map(row -> {
                    SandboxStatus status = JsonRecords.readStored(row.status(), SandboxStatus.class);
                    return new Row(
                            JsonRecords.readStored(row.spec(), SandboxSpec.class)
                                    .sizedBy(status),
                            status,
                            row.server());
                })
                .toList();
    }
}
