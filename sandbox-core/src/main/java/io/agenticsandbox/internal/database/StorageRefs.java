package io.agenticsandbox.internal.database;

import io.agenticsandbox.RuntimeKind;
import java.util.List;
import java.util.Set;

/**
 * Records the disks, volumes and saved states that outlast their server, so that a sweep skips them. Storage is
 * released in the same transaction as its holder and erased afterwards, so a crash in between neither loses nor leaks
 * it.
 */
public record StorageRefs(Database database) {
    /** A stored disk, volume or state, and the runtime that created it. */
    public record StorageRef(String name, RuntimeKind runtime) {}

    public Set<String> kept() {
        return Set.copyOf(database.column("SELECT name FROM holdings WHERE holder IS NOT NULL"));
    }

    public List<StorageRef> of(String holder) {
        return database.query(StorageRef.class, "SELECT name, runtime FROM holdings WHERE holder = ?", holder);
    }

    /** Returns the storage that no longer has a holder. */
    public List<StorageRef> abandoned() {
        return database.query(StorageRef.class, "SELECT name, runtime FROM holdings WHERE holder IS NULL");
    }

    /**
     * Sets a holder's storage, and releases whatever else it held. Released storage that this server created needs no
     * row, because the server's own sweep finds it.
     */
    public void set(String holder, List<StorageRef> refs, String server) {
        database.update("DELETE FROM holdings WHERE holder = ? AND name LIKE ?", holder, server + "-%");
        database.update("UPDATE holdings SET holder = NULL WHERE holder = ?", holder);
        refs.forEach(ref -> database.update(
                "REPLACE INTO holdings VALUES (?, ?, ?)",
                ref.name(),
                ref.runtime().name(),
                holder));
    }

    public void erased(String name) {
        database.update("DELETE FROM holdings WHERE name = ? AND holder IS NULL", name);
    }
}
