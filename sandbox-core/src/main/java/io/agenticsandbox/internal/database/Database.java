package io.agenticsandbox.internal.database;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.JsonRecords;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The file state.db. It is made at the first write, so that a server which stores nothing never loads SQLite. Reads
 * have their own connection, so a write that waits for another process does not hold them up.
 */
public final class Database implements AutoCloseable {
    /** The number of the newest migration. */
    public static final int FORMAT = 3;

    private static final Duration MAX_HEALTHY_JOB_TIME = Duration.ofSeconds(10);

    private interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }

    private final Path file;
    private final ConnectionThread reader;
    private final ConnectionThread writer;

    /** The driver unpacks its library into the scratch folder. */
    public Database(Path stateDir, Supplier<Optional<Path>> scratch) {
        this.file = stateDir.resolve("state.db");
        Connector connector = new Connector(file, scratch);
        this.reader = new ConnectionThread(connector, "reader");
        this.writer = new ConnectionThread(connector, "writer");
    }

    public Database(Path stateDir) {
        this(stateDir, Optional::empty);
    }

    /** Binds each row to a record, which must have a component for every selected column. */
    public <T extends Record> List<T> query(Class<T> type, String sql, @Nullable Object... values) {
        return select(Database::columnsOf, sql, values).stream()
                .map(row -> JsonRecords.MAPPER.convertValue(row, type))
                .toList();
    }

    /** The first column of each row, as text. */
    public List<String> column(String sql, @Nullable Object... values) {
        return select(row -> row.getString(1), sql, values);
    }

    /** The first column of the first row, as a number. Gives 0 for NULL and for no row. */
    public long number(String sql, @Nullable Object... values) {
        return select(row -> row.getLong(1), sql, values).stream().findFirst().orElse(0L);
    }

    /** Returns the number of rows that changed, once the change is on the disk. */
    public int update(String sql, @Nullable Object... values) {
        return writer.run(connection -> {
            try (PreparedStatement statement = prepare(connection, sql, values)) {
                return statement.executeUpdate();
            }
        });
    }

    /** Runs the steps atomically, on the database's own thread. No other process writes meanwhile. */
    public <T> T transaction(Supplier<T> steps) {
        return writer.run(connection -> {
            boolean isCommitted = false;
            try {
                Connector.execute(connection, "BEGIN IMMEDIATE");
                T result = steps.get();
                Connector.execute(connection, "COMMIT");
                isCommitted = true;
                return result;
            } finally {
                // Unlike a ROLLBACK statement, closing needs no heap, so it also works after an OutOfMemoryError.
                if (!isCommitted) {
                    writer.disconnect();
                }
            }
        });
    }

    /** False if the file cannot be read, or a read or a write is stuck. */
    public boolean isHealthy() {
        if (reader.isBusyFor(MAX_HEALTHY_JOB_TIME) || writer.isBusyFor(MAX_HEALTHY_JOB_TIME)) {
            return false;
        }
        try {
            column("SELECT id FROM sandboxes LIMIT 1");
            return true;
        } catch (SandboxException e) {
            return false;
        }
    }

    @Override
    public void close() {
        reader.disconnect();
        writer.disconnect();
    }

    /** A read inside a transaction uses its connection, and so sees its changes. */
    private <T> List<T> select(RowReader<T> rowReader, String sql, @Nullable Object[] values) {
        if (!Files.exists(file)) {
            return List.of();
        }
        return (writer.isInJob() ? writer : reader).run(connection -> {
            try (PreparedStatement statement = prepare(connection, sql, values);
                    ResultSet found = statement.executeQuery()) {
                List<T> rows = new ArrayList<>();
                while (found.next()) {
                    rows.add(rowReader.read(found));
                }
                return rows;
            }
        });
    }

    private static Map<String, @Nullable Object> columnsOf(ResultSet row) throws SQLException {
        ResultSetMetaData metadata = row.getMetaData();
        Map<String, @Nullable Object> columns = new HashMap<>();
        for (int column = 1; column <= metadata.getColumnCount(); column++) {
            columns.put(metadata.getColumnLabel(column), row.getObject(column));
        }
        return columns;
    }

    private static PreparedStatement prepare(Connection connection, String sql, @Nullable Object[] values)
            throws SQLException {
        PreparedStatement statement = connection.prepareStatement(sql);
        for (int index = 0; index < values.length; index++) {
            statement.setObject(index + 1, values[index]);
        }
        return statement;
    }
}
