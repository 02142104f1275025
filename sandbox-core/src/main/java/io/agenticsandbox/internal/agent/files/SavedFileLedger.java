package io.agenticsandbox.internal.agent.files;

import io.agenticsandbox.internal.os.JsonRecords;
import io.agenticsandbox.internal.os.SyncedFiles;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Lists one tenant's saved files that still exist. The caller holds the tenant's lock. */
final class SavedFileLedger {
    /** A saved file. Its modification time distinguishes it from a later file of the same name. */
    private record Saved(String path, long size, long modified) {
        static Saved of(String path) {
            File file = new File(path);
            return new Saved(path, file.length(), file.lastModified());
        }
    }

    private final Path file;
    private final List<Saved> saved = new ArrayList<>();

    SavedFileLedger(Path file) throws IOException {
        this.file = file;
        if (Files.exists(file)) {
            Stream.of(JsonRecords.MAPPER.readValue(Files.readAllBytes(file), Saved[].class))
                    .filter(one -> one.equals(Saved.of(one.path())))
                    .forEach(saved::add);
        }
    }

    int count() {
        return saved.size();
    }

    long bytes() {
        return saved.stream().mapToLong(Saved::size).sum();
    }

    void add(Path path) throws IOException {
        saved.add(Saved.of(path.toAbsolutePath().toString()));
        SyncedFiles.replace(file, JsonRecords.MAPPER.writeValueAsBytes(saved));
    }
}
