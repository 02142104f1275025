package io.agenticsandbox.internal.agent.files;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.HostFaults;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.LockFile;
import io.agenticsandbox.schema.Quantities;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Optional;
import org.slf4j.LoggerFactory;

/** Saves files for the user, within each tenant's limit. Servers that share a state folder share the limits. */
@SuppressWarnings("try") // A lock is held, not used.
final class OutputFolder {
    private static final int MAX_NAME_LENGTH = 60;
    private static final int MAX_FILES_PER_TENANT = 10_000;

    /** Writes the content, or fails with TOO_LARGE before it exceeds the limit. Returns true for a folder's archive. */
    interface Download {
        boolean writeTo(OutputStream content, long maxBytes) throws IOException, InterruptedException;
    }

    private final Settings settings;
    private final Path folder;
    private final Path records;

    OutputFolder(Settings settings) {
        this.settings = settings;
        this.folder = settings.files().outputDir().orElse(settings.stateDir().resolve("outputs"));
        this.records = settings.stateDir().resolve("saved");
    }

    boolean wasUsed() {
        return Files.isDirectory(records);
    }

    Path save(Tenant tenant, String path, long maxBytes, Download download) throws InterruptedException {
        try {
            removeAbandoned();
            if (tenant.isOperator() && tenant.maxDiskBytes().isEmpty()) {
                return write(path, maxBytes, download);
            }
            // A file's size is known only once it has arrived, so one tenant's saves take turns.
            String key = Ids.fingerprint(tenant.name());
            try (LockFile turn = LockFile.acquire(records.resolve(key + ".lock"))) {
                return writeWithin(
                        tenant.maxDiskBytes().orElse(settings.maxDiskBytes()),
                        new SavedFileLedger(records.resolve(key + ".json")),
                        path,
                        maxBytes,
                        download);
            }
        } catch (IOException e) {
            throw HostFaults.of(
                    "The file could not be saved in " + folder, e, "Ask the operator to check --output-dir.");
        }
    }

    /** Deletes the partial files of servers that died during a save. */
    void removeAbandoned() {
        try {
            for (Path lockFile : Folders.list(partialLocks())) {
                Optional<LockFile> abandoned = LockFile.tryAcquire(lockFile);
                if (abandoned.isPresent()) {
                    try (LockFile lock = abandoned.get()) {
                        removePartial(lockFile);
                    }
                }
            }
        } catch (IOException e) {
            LoggerFactory.getLogger(OutputFolder.class).warn("A partial file in {} was not removed", folder, e);
        }
    }

    private Path writeWithin(long limit, SavedFileLedger ledger, String path, long maxBytes, Download download)
            throws IOException, InterruptedException {
        if (ledger.count() >= MAX_FILES_PER_TENANT) {
            throw overLimit(MAX_FILES_PER_TENANT + " files");
        }
        long room = Math.max(0, limit - ledger.bytes());
        Path saved;
        try {
            saved = write(path, Math.min(maxBytes, room), download);
        } catch (SandboxException e) {
            throw e.code() == TOO_LARGE && room < maxBytes ? overLimit(Quantities.formatSize(limit)) : e;
        }
        try {
            ledger.add(saved);
        } catch (IOException e) {
            Files.deleteIfExists(saved);
            throw e;
        }
        return saved;
    }

    private Path write(String path, long maxBytes, Download download) throws IOException, InterruptedException {
        Path lockFile = partialLocks().resolve(Ids.randomHex(6));
        Files.createDirectories(folder);
        try (LockFile writing = LockFile.acquire(lockFile)) {
            try {
                boolean isFolder;
                try (OutputStream content = Files.newOutputStream(partial(lockFile), StandardOpenOption.CREATE_NEW)) {
                    isFolder = download.writeTo(content, maxBytes);
                }
                return publish(partial(lockFile), harmlessName(path) + (isFolder ? ".tar" : ""));
            } finally {
                removePartial(lockFile);
            }
        }
    }

    /** Holds one lock file for each partial file in this output folder. */
    private Path partialLocks() {
        return records.resolve("partial-" + Ids.fingerprint(folder.toString()));
    }

    private Path partial(Path lockFile) {
        return folder.resolve(".partial-" + lockFile.getFileName());
    }

    private void removePartial(Path lockFile) throws IOException {
        Files.deleteIfExists(partial(lockFile));
        Files.deleteIfExists(lockFile);
    }

    private static SandboxException overLimit(String limit) {
        return new SandboxException(
                QUOTA_EXCEEDED,
                "With this one, the tenant's saved files would exceed " + limit
                        + ". Nothing was saved. Wait for earlier links to expire, which takes an hour, or download"
                        + " the file over REST.");
    }

    /** Makes a name safe: a leading dot could create a tool's configuration, and a leading dash an option. */
    private static String harmlessName(String path) {
        String name = path.replaceFirst("/+$", "").replaceFirst("(?s).*/", "").replaceAll("[\\p{C}\\\\:]", "_");
        int[] letters = name.codePoints().toArray();
        int kept = Math.min(letters.length, MAX_NAME_LENGTH);
        name = new String(letters, letters.length - kept, kept);
        return name.matches("\\.*|~") ? "files" : name.replaceFirst("^(?=[.-])", "_");
    }

    private static Path publish(Path partial, String name) throws IOException {
        int dot = name.indexOf('.') < 0 ? name.length() : name.indexOf('.');
        for (int number = 1; ; number++) {
            Path target = partial.resolveSibling(
                    number == 1 ? name : name.substring(0, dot) + "-" + number + name.substring(dot));
            try {
                // Creating the file reserves its name against a parallel save.
                return Files.move(partial, Files.createFile(target), StandardCopyOption.ATOMIC_MOVE);
            } catch (FileAlreadyExistsException taken) {
                // The next number may be free.
            }
        }
    }
}
