package io.agenticsandbox.server.e2b;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxFiles;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** envd's filesystem.Filesystem. As envd does, it acts as root where the sandbox may use root. */
final class FilesystemService {
    /** E2B keeps a file's metadata in extended attributes with this prefix. */
    static final String METADATA_PREFIX = "e2b.";

    /** The suffix of a polled watcher's id if its events should include file entries. */
    private static final String WITH_ENTRIES = "+";

    private final RpcCall rpc;
    private final Optional<String> user;
    private final SandboxFiles files;

    FilesystemService(RpcCall rpc, Sandbox sandbox) {
        this.rpc = rpc;
        this.user = Users.of(rpc.http());
        this.files = sandbox.files().privileged(user);
    }

    void serve() throws IOException, InterruptedException {
        if (rpc.method().equals("WatchDir")) {
            rpc.stream(() -> watch(rpc.receiveOne()));
        } else {
            rpc.http().answer(200, answer(rpc.http().json()));
        }
    }

    static Map<String, String> metadataOf(SandboxFiles.Info file) {
        Map<String, String> metadata = new TreeMap<>();
        file.attributes().forEach((name, value) -> {
            if (name.startsWith(METADATA_PREFIX)) {
                metadata.put(name.substring(METADATA_PREFIX.length()), value);
            }
        });
        return metadata;
    }

    static String nameOf(SandboxFiles.Info file) {
        return file.path().substring(file.path().lastIndexOf('/') + 1);
    }

    private Map<String, ?> answer(JsonObject request) throws InterruptedException {
        String path = Users.resolve(user, request.text("path"));
        String watcher = request.text("watcherId");
        return switch (rpc.method()) {
            case "Stat" -> Map.of("entry", entryOf(files.stat(path)));
            case "MakeDir" -> Map.of("entry", entryOf(files.makeFolder(path)));
            case "Move" ->
                Map.of(
                        "entry",
                        entryOf(files.move(
                                Users.resolve(user, request.text("source")),
                                Users.resolve(user, request.text("destination")))));
            case "ListDir" ->
                Map.of(
                        "entries",
                        files.list(path, Math.clamp(request.integer("depth").orElse(1L), 1, Integer.MAX_VALUE)).stream()
                                .map(FilesystemService::entryOf)
                                .toList());
            case "Remove" -> {
                files.remove(path);
                yield Map.of();
            }
            case "CreateWatcher" ->
                Map.of(
                        "watcherId",
                        files.watch(path, request.flag("recursive"))
                                + (request.flag("includeEntry") ? WITH_ENTRIES : ""));
            case "GetWatcherEvents" ->
                Map.of(
                        "events",
                        files.changes(watcher.replace(WITH_ENTRIES, ""), Duration.ZERO).stream()
                                .map(change -> eventOf(change, watcher.endsWith(WITH_ENTRIES)))
                                .toList());
            case "RemoveWatcher" -> {
                files.unwatch(watcher.replace(WITH_ENTRIES, ""));
                yield Map.of();
            }
            default -> throw E2bException.unsupported(rpc.method());
        };
    }

    private void watch(JsonObject request) throws IOException, InterruptedException {
        Instant began = Instant.now();
        String watcher = files.watch(Users.resolve(user, request.text("path")), request.flag("recursive"));
        try {
            rpc.send(new JsonObject().put("start", Map.of()));
            while (true) {
                List<SandboxFiles.Change> changes = files.changes(watcher, rpc.nextWait(began));
                if (changes.isEmpty()) {
                    rpc.send(new JsonObject().put("keepalive", Map.of()));
                }
                for (SandboxFiles.Change change : changes) {
                    rpc.send(new JsonObject().put("filesystem", eventOf(change, request.flag("includeEntry"))));
                }
            }
        } finally {
            files.unwatch(watcher);
        }
    }

    private static JsonObject eventOf(SandboxFiles.Change change, boolean withEntry) {
        return new JsonObject()
                .put("name", change.path())
                .put(
                        "type",
                        "EVENT_TYPE_"
                                + (change.type() == SandboxFiles.ChangeType.ATTRIBUTES
                                        ? "CHMOD"
                                        : change.type().name()))
                .put(
                        "entry",
                        change.file()
                                .filter(any -> withEntry)
                                .map(FilesystemService::entryOf)
                                .orElse(null));
    }

    private static JsonObject entryOf(SandboxFiles.Info file) {
        boolean isFolder = file.type() == SandboxFiles.Type.FOLDER;
        StringBuilder permissions = new StringBuilder(file.linkTarget().isPresent() ? "L" : isFolder ? "d" : "-");
        for (int bit = 0; bit < 9; bit++) {
            permissions.append((file.mode() & 0400 >> bit) == 0 ? '-' : "rwx".charAt(bit % 3));
        }
        return new JsonObject()
                .put("name", nameOf(file))
                .put("path", file.path())
                .put("type", isFolder ? "FILE_TYPE_DIRECTORY" : "FILE_TYPE_FILE")
                .put("size", Long.toString(file.size()))
                .put("mode", file.mode() & 0777)
                .put("permissions", permissions.toString())
                .put("owner", file.owner())
                .put("group", file.group())
                .put("modifiedTime", file.modifiedAt().toString())
                .put("symlinkTarget", file.linkTarget().orElse(null))
                .putIfSet("isSymlink", file.linkTarget().isPresent())
                .putIfSet("metadata", metadataOf(file));
    }
}
