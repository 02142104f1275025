package io.agenticsandbox.internal.database;

import io.agenticsandbox.RuntimeKind;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The disks, volumes and saved states that outlast their server. A sweep spares them. One is let go in the same
 * transaction as its holder, and erased afterwards, so a crash in between loses nothing and leaks nothing.
 */
public record Holdings(Database database) {
    /** Something stored, and the runtime that made it. */
    public record Holding(String name, RuntimeKind runtime) {}

    public Set<String> kept() {
        return database.query("SELECT name FROM holdings WHERE holder IS NOT NULL").stream()
                .map(row -> row.text("name"))
                .collect(Collectors.toSet());
    }

    public List<Holding> of(String holder) {
        return read("SELECT * FROM holdings WHERE holder = ?", holder);
    }

    /** Those that nobody holds any more. */
    public List<Holding> abandoned() {
        return read("SELECT * FROM holdings WHERE holder IS ?", null);
    }

    /** Lets go of the holder's others. Those that this server made need no note, since its own sweep finds them. */
    public void set(String holder, List<Holding> holdings, String server) {
        database.update("DELETE FROM holdings WHERE holder = ? AND name LIKE ?", holder, server + "-%");
        database.update("UPDATE holdings SET holder = NULL WHERE holder = ?", holder);
        holdings.forEach(holding -> database.update(
                "REPLACE INTO holdings VALUES (?, ?, ?)",
                holding.name(),
                holding.runtime().name(),
                holder));
    }

    public void erased(String name) {
        database.update("DELETE FROM holdings WHERE name = ? AND holder IS NULL", name);
    }

    private List<Holding> read(String sql, @Nullable String holder) {
        return database.query(sql, holder).stream()
                .map(row -> new Holding(row.text("name"), RuntimeKind.valueOf(row.text("runtime"))))
                .toList();
    }
}
