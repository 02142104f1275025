package io.agenticsandbox.internal.database;

import io.agenticsandbox.RuntimeKind;
import java.util.List;
import java.util.Set;

/**
 * The disks, volumes and saved states that outlast their server. A sweep spares them. One is let go in the same
 * transaction as its holder, and erased afterwards, so a crash in between loses nothing and leaks nothing.
 */
public record StorageRefs(Database database) {
    /** Something stored, and the runtime that made it. */
    public record StorageRef(String name, RuntimeKind runtime) {}

    public Set<String> kept() {
        return Set.copyOf(database.column("SELECT name FROM holdings WHERE holder IS NOT NULL"));
    }

    public List<StorageRef> of(String holder) {
        return database.query(StorageRef.class, "SELECT name, runtime FROM holdings WHERE holder = ?", holder);
    }

    /** Those that nobody holds any more. */
    public List<StorageRef> abandoned() {
        return database.query(StorageRef.class, "SELECT name, runtime FROM holdings WHERE holder IS NULL");
    }

    /** Lets go of the holder's others. Those that this server made need no note, since its own sweep finds them. */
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
