package io.agenticsandbox.internal.database;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteErrorCode;

/** The file state.db. It is made at the first write, so that a server which stores nothing never loads SQLite. */
public final class Database implements AutoCloseable {
    /** The number of the newest migration. */
    public static final int FORMAT = 1;

    private static final Logger LOG = LoggerFactory.getLogger(Database.class);
    private static final String LIBRARY_FOLDER = "org.sqlite.tmpdir";
    private static final int BUSY_MILLIS = 30_000;

    private final Path file;
    private final Supplier<Optional<Path>> scratch;
    private final ReentrantLock lock = new ReentrantLock();
    private @Nullable Connection connection;

    /** The driver unpacks its library into the scratch folder. In /tmp, each killed server would leave a copy. */
    public Database(Path stateDir, Supplier<Optional<Path>> scratch) {
        this.file = stateDir.resolve("state.db");
        this.scratch = scratch;
    }

    public Database(Path stateDir) {
        this(stateDir, Optional::empty);
    }

    /** Each row by its columns' names. */
    public List<JsonObject> query(String sql, @Nullable Object... values) {
        if (!Files.exists(file)) {
            return List.of();
        }
        return use(open -> {
            try (PreparedStatement statement = prepare(open, sql, values);
                    ResultSet found = statement.executeQuery()) {
                List<JsonObject> rows = new ArrayList<>();
                while (found.next()) {
                    JsonObject row = new JsonObject();
                    for (int column = 1; column <= found.getMetaData().getColumnCount(); column++) {
                        row.put(found.getMetaData().getColumnLabel(column), found.getObject(column));
                    }
                    rows.add(row);
                }
                return rows;
            }
        });
    }

    /** Gives the number of rows that changed, once that is on the disk. */
    public int update(String sql, @Nullable Object... values) {
        return use(open -> {
            try (PreparedStatement statement = prepare(open, sql, values)) {
                return statement.executeUpdate();
            }
        });
    }

    /** All or nothing, and no other process writes meanwhile. */
    public <T> T transaction(Supplier<T> steps) {
        return use(open -> atomically(open, unused -> steps.get()));
    }

    /** A column that holds JSON. */
    public static JsonObject json(JsonObject row, String column) {
        try {
            return JsonObject.of(Json.parse(row.text(column)));
        } catch (IOException e) {
            throw new SandboxException(
                    INTERNAL,
                    "The server's database holds a damaged " + column + ". Restore state.db from a backup.",
                    e);
        }
    }

    @Override
    public void close() {
        lock.lock();
        try {
            if (connection != null) {
                connection.close();
                connection = null;
            }
        } catch (SQLException e) {
            LOG.warn("The database could not be closed: {}", e.toString());
        } finally {
            lock.unlock();
        }
    }

    private interface Use<T> {
        T of(Connection connection) throws SQLException, IOException;
    }

    private <T> T use(Use<T> use) {
        lock.lock();
        try {
            if (connection == null) {
                connection = open();
            }
            return use.of(connection);
        } catch (SQLException | IOException e) {
            boolean isFull =
                    e instanceof SQLException failure && failure.getErrorCode() == SQLiteErrorCode.SQLITE_FULL.code;
            throw new SandboxException(
                    isFull ? QUOTA_EXCEEDED : INTERNAL,
                    "The server's database " + file + " cannot be used (" + e.getMessage()
                            + "). Ask the operator to check its disk.",
                    e);
        } finally {
            lock.unlock();
        }
    }

    private Connection open() throws SQLException, IOException {
        Folders.createPrivate(requireNonNull(file.getParent()));
        try {
            // It holds sandboxes' variables. SQLite gives its journals the same mode.
            Files.createFile(file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        } catch (FileAlreadyExistsException usual) {
            // It is opened below.
        }
        if (System.getProperty(LIBRARY_FOLDER) == null) {
            scratch.get()
                    .filter(Database::allowsPrograms)
                    .ifPresent(folder -> System.setProperty(LIBRARY_FOLDER, folder.toString()));
        }
        SQLiteConfig config = new SQLiteConfig();
        config.setBusyTimeout(BUSY_MILLIS);
        // Unlike a write-ahead log, this keeps all data in the one file, and needs no shared memory.
        config.setJournalMode(SQLiteConfig.JournalMode.TRUNCATE);
        config.setSynchronous(SQLiteConfig.SynchronousMode.FULL);
        Connection opened = config.createConnection("jdbc:sqlite:" + file.toUri());
        try {
            if (formatOf(opened) != FORMAT) {
                atomically(opened, this::migrate);
            }
            return opened;
        } catch (SQLException | IOException | RuntimeException e) {
            opened.close();
            throw e;
        }
    }

    private int migrate(Connection opened) throws SQLException, IOException {
        int format = formatOf(opened);
        if (format > FORMAT) {
            throw new SandboxException(
                    UNSUPPORTED,
                    file + " has format " + format + ", and this release reads up to " + FORMAT
                            + ". Upgrade, or pass another --state-dir.");
        }
        for (int next = format + 1; next <= FORMAT; next++) {
            try (InputStream script = requireNonNull(Database.class.getResourceAsStream(next + ".sql"))) {
                execute(opened, new String(script.readAllBytes(), UTF_8) + "PRAGMA user_version = " + next);
            }
        }
        return FORMAT;
    }

    /** On a file system that is mounted noexec, no file counts as executable. */
    private static boolean allowsPrograms(Path folder) {
        try {
            Path probe = Files.createTempFile(folder, "probe", "");
            return probe.toFile().setExecutable(true) && Files.isExecutable(probe);
        } catch (IOException unwritable) {
            return false;
        }
    }

    private static <T> T atomically(Connection open, Use<T> steps) throws SQLException, IOException {
        execute(open, "BEGIN IMMEDIATE");
        try {
            T result = steps.of(open);
            execute(open, "COMMIT");
            return result;
        } catch (SQLException | IOException | RuntimeException e) {
            try {
                execute(open, "ROLLBACK");
            } catch (SQLException rolledBackByItself) {
                e.addSuppressed(rolledBackByItself);
            }
            throw e;
        }
    }

    private static int formatOf(Connection open) throws SQLException {
        try (Statement statement = open.createStatement();
                ResultSet row = statement.executeQuery("PRAGMA user_version")) {
            return row.next() ? row.getInt(1) : 0;
        }
    }

    private static void execute(Connection open, String script) throws SQLException {
        try (Statement statement = open.createStatement()) {
            statement.executeUpdate(script);
        }
    }

    private static PreparedStatement prepare(Connection open, String sql, @Nullable Object[] values)
            throws SQLException {
        PreparedStatement statement = open.prepareStatement(sql);
        for (int index = 0; index < values.length; index++) {
            statement.setObject(index + 1, values[index]);
        }
        return statement;
    }
}
