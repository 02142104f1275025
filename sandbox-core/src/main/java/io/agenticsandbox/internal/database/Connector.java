package io.agenticsandbox.internal.database;

import static io.agenticsandbox.ErrorCode.UNSUPPORTED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Folders;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Optional;
import java.util.function.Supplier;
import org.sqlite.SQLiteConfig;

/**
 * Opens connections to state.db, and migrates the file to this release's format.
 *
 * @param scratch where the driver unpacks its library. In /tmp, each killed server would leave a copy.
 */
record Connector(Path file, Supplier<Optional<Path>> scratch) {
    private static final String LIBRARY_FOLDER = "org.sqlite.tmpdir";
    private static final int BUSY_MILLIS = 30_000;

    /** Synchronized because closing the descriptor of a new file would drop another connection's lock on it. */
    synchronized Connection open() throws SQLException, IOException {
        Folders.createPrivate(requireNonNull(file.getParent()));
        try {
            // Only the owner may read the file: it holds sandboxes' variables. SQLite's journals get the same mode.
            Files.createFile(file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        } catch (FileAlreadyExistsException usual) {
            // The existing file is opened below.
        }
        if (System.getProperty(LIBRARY_FOLDER) == null) {
            scratch.get()
                    .filter(Connector::allowsPrograms)
                    .ifPresent(folder -> System.setProperty(LIBRARY_FOLDER, folder.toString()));
        }
        SQLiteConfig config = new SQLiteConfig();
        config.setBusyTimeout(BUSY_MILLIS);
        // Unlike a write-ahead log, this keeps all data in the one file, and needs no shared memory.
        config.setJournalMode(SQLiteConfig.JournalMode.TRUNCATE);
        config.setSynchronous(SQLiteConfig.SynchronousMode.FULL);
        Connection opened = config.createConnection("jdbc:sqlite:" + file.toUri());
        try {
            if (formatOf(opened) != Database.FORMAT) {
                migrate(opened);
            }
            return opened;
        } catch (Throwable e) {
            // Closing also rolls back a migration that failed.
            opened.close();
            throw e;
        }
    }

    static void execute(Connection connection, String script) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.executeUpdate(script);
        }
    }

    private void migrate(Connection connection) throws SQLException, IOException {
        execute(connection, "BEGIN IMMEDIATE");
        int format = formatOf(connection);
        if (format > Database.FORMAT) {
            throw new SandboxException(
                    UNSUPPORTED,
                    file + " has format " + format + ", and this release reads up to " + Database.FORMAT
                            + ". Upgrade, or pass another --state-dir.");
        }
        for (int next = format + 1; next <= Database.FORMAT; next++) {
            try (InputStream script = requireNonNull(Connector.class.getResourceAsStream(next + ".sql"))) {
                execute(connection, new String(script.readAllBytes(), UTF_8) + "PRAGMA user_version = " + next);
            }
        }
        execute(connection, "COMMIT");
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

    private static int formatOf(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery("PRAGMA user_version")) {
            return row.next() ? row.getInt(1) : 0;
        }
    }
}
