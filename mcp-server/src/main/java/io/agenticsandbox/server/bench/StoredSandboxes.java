package io.agenticsandbox.server.bench;

import static java.util.stream.Collectors.joining;

import io.agenticsandbox.server.client.ServerCommand;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Fills a state folder with stopped sandboxes. Each create starts a machine, so the API makes only the first. The others
 * are copies of its rows and its log, each with an empty disk folder.
 */
final class StoredSandboxes {
    private static final String NAME_PREFIX = "stored-";
    private static final int SUFFIX_LENGTH = 8;

    private StoredSandboxes() {}

    static void fill(ServerCommand server, Path state, int count) throws IOException, InterruptedException {
        String id;
        try (HttpService service = HttpService.start(server, state)) {
            id = service.create(name(0)).text("id");
            service.api().call("POST", "/sandboxes/" + id + "/start");
            service.api().call("POST", "/sandboxes/" + id + "/stop");
        }
        try (Connection database = DriverManager.getConnection(
                "jdbc:sqlite:" + state.resolve("state.db").toUri())) {
            database.setAutoCommit(false);
            copy(database, state, id, count);
            database.commit();
        } catch (SQLException e) {
            throw new IOException("The stored sandbox could not be copied: " + e.getMessage(), e);
        }
    }

    static String name(int number) {
        return NAME_PREFIX + number;
    }

    private static void copy(Connection database, Path state, String id, int count) throws SQLException, IOException {
        String disk = column(database, "SELECT name FROM holdings WHERE holder = ?", id)
                .getFirst();
        try (PreparedStatement sandboxes = copyStatement(database, "sandboxes", "id");
                PreparedStatement storage = copyStatement(database, "holdings", "holder")) {
            for (int number = 1; number < count; number++) {
                String newId = withSuffix(id, number);
                String newDisk = withSuffix(disk, number);
                List<String> replacements = List.of(id, newId, disk, newDisk, name(0), name(number));
                for (PreparedStatement statement : List.of(sandboxes, storage)) {
                    for (int index = 0; index < replacements.size(); index++) {
                        statement.setString(index + 1, replacements.get(index));
                    }
                    statement.executeUpdate();
                }
                Files.createDirectory(state.resolve("disks/" + newDisk));
                Files.copy(state.resolve("logs/" + id + ".log"), state.resolve("logs/" + newId + ".log"));
            }
        }
    }

    /** Copies the row whose key is the first parameter, and replaces three texts in it. It needs no list of columns. */
    private static PreparedStatement copyStatement(Connection database, String table, String key) throws SQLException {
        String values = column(database, "SELECT name FROM pragma_table_info(?) ORDER BY cid", table).stream()
                .map(name -> "replace(replace(replace(" + name + ", ?1, ?2), ?3, ?4), ?5, ?6)")
                .collect(joining(", "));
        return database.prepareStatement(
                "INSERT INTO " + table + " SELECT " + values + " FROM " + table + " WHERE " + key + " = ?1");
    }

    private static List<String> column(Connection database, String query, String parameter) throws SQLException {
        try (PreparedStatement statement = database.prepareStatement(query)) {
            statement.setString(1, parameter);
            try (ResultSet rows = statement.executeQuery()) {
                List<String> values = new ArrayList<>();
                while (rows.next()) {
                    values.add(rows.getString(1));
                }
                return values;
            }
        }
    }

    /** Ids and the names of disks end in random hexadecimal digits. */
    private static String withSuffix(String name, int number) {
        return name.substring(0, name.length() - SUFFIX_LENGTH) + String.format(Locale.ROOT, "%08x", number);
    }
}
