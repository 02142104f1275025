package io.agenticsandbox.internal.lifecycle.store;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.policy.Owner;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The table of volumes. */
public record VolumeStore(Database database) {
    private static final String SELECT =
            "SELECT storage, tenant, name, size, read_only, created_at FROM volumes WHERE ";

    /** The storage name is the volume's in the state folder or the engine. */
    public record Row(String storage, String tenant, String name, long size, boolean readOnly, Instant createdAt) {}

    public List<Row> list(Owner owner) {
        return database.query(
                Row.class, SELECT + "tenant = ? AND namespace = ? ORDER BY rowid", owner.tenant(), owner.namespace());
    }

    public Optional<Row> find(Owner owner, String name) {
        return database
                .query(
                        Row.class,
                        SELECT + "tenant = ? AND namespace = ? AND name = ?",
                        owner.tenant(),
                        owner.namespace(),
                        name)
                .stream()
                .findFirst();
    }

    public long countOf(String tenant) {
        return database.number("SELECT count(*) FROM volumes WHERE tenant = ?", tenant);
    }

    public long bytesOf(String tenant) {
        return database.number("SELECT sum(size) FROM volumes WHERE tenant = ?", tenant);
    }

    /** Returns false if the name is taken. */
    public boolean insert(String namespace, Row row) {
        return database.update(
                        "INSERT OR IGNORE INTO volumes VALUES (?, ?, ?, ?, ?, ?, ?)",
                        row.storage(),
                        row.tenant(),
                        namespace,
                        row.name(),
                        row.size(),
                        row.readOnly(),
                        row.createdAt().toString())
                > 0;
    }

    /** Returns the runtime that first used the volume, which is this one if none has. Empty if the volume is gone. */
    public Optional<RuntimeKind> bind(String storage, RuntimeKind runtime) {
        StorageRefs refs = new StorageRefs(database);
        return database.transaction(() -> {
            if (database.column("SELECT name FROM volumes WHERE storage = ?", storage)
                    .isEmpty()) {
                return Optional.empty();
            }
            if (refs.of(storage).isEmpty()) {
                refs.set(storage, List.of(new StorageRefs.StorageRef(storage, runtime)), "");
            }
            return Optional.of(refs.of(storage).getFirst().runtime());
        });
    }

    /** Returns the files that the caller must erase. */
    public List<StorageRefs.StorageRef> delete(String storage) {
        StorageRefs refs = new StorageRefs(database);
        return database.transaction(() -> {
            List<StorageRefs.StorageRef> stored = refs.of(storage);
            database.update("DELETE FROM volumes WHERE storage = ?", storage);
            refs.set(storage, List.of(), "");
            return stored;
        });
    }
}
