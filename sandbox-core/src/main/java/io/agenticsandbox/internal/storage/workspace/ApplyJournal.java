package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.INTERNAL;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.LockFile;
import io.agenticsandbox.internal.os.SyncedFiles;
import io.agenticsandbox.internal.os.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.slf4j.LoggerFactory;

/**
 * Makes each apply to one project all or nothing, also if the server dies. The journal is in the state folder, where
 * neither a sandbox nor a project's author can write.
 *
 * <p>ID.lock exists while the apply may have a staging folder, and is locked while the apply runs. ID.json exists while
 * the project may be partly written. The file "project" is locked while any server writes to the project.
 */
@SuppressWarnings("try") // A lock is held, not used.
final class ApplyJournal {
    static final String FOLDER = "applies";

    private static final String LOCK_SUFFIX = ".lock";

    /** Puts the new files into the staging folder. */
    interface Stager {
        void stage(StagingFolder staging) throws IOException, InterruptedException;
    }

    private final Path root;
    private final Path folder;
    private final StagingFolder.WriteHook hook;

    ApplyJournal(Path root, Path stateDir, StagingFolder.WriteHook hook) {
        this.root = root;
        this.folder = stateDir.resolve(FOLDER).resolve(Ids.fingerprint(root.toString()));
        this.hook = hook;
    }

    /** Throws an IOException only if the project is as it was before. */
    void apply(List<Difference> changes, Stager stager, StagingFolder.Unchanged unchanged)
            throws IOException, InterruptedException {
        String id = Ids.randomHex(4);
        StagingFolder staging = new StagingFolder(root, id, hook);
        try (LockFile running = lockNew(id)) {
            try {
                SyncedFiles.sync(folder);
                staging.create();
                stager.stage(staging);
                commit(id, staging, staging.seal(changes), unchanged);
            } catch (IOException | InterruptedException | RuntimeException e) {
                if (!Files.exists(planFile(id))) {
                    cleanUp(id);
                }
                throw e;
            }
            cleanUp(id);
        }
    }

    /** Rolls back each apply that no server is running. Waits for one that is writing to the project. */
    void recover() throws IOException, InterruptedException {
        if (!ids().isEmpty()) {
            try (LockFile project = lockProject()) {
                recoverLocked();
            }
        }
    }

    /** For a caller that cannot report a failure. The next use of the project tries again, and reports it. */
    void recoverOrWarn() {
        try {
            recover();
        } catch (IOException | InterruptedException | SandboxException e) {
            warn("An unfinished apply to " + root + " could not be rolled back: " + e);
        }
    }

    /** Locks under the project's lock, so that a recovery cannot mistake the new lock file for an abandoned one. */
    private LockFile lockNew(String id) throws IOException, InterruptedException {
        try (LockFile project = lockProject()) {
            return LockFile.acquire(lockFile(id));
        }
    }

    private void commit(String id, StagingFolder staging, List<ApplyPlan.Step> steps, StagingFolder.Unchanged unchanged)
            throws IOException, InterruptedException {
        try (LockFile project = lockProject()) {
            recoverLocked();
            ApplyPlan plan = staging.plan(steps);
            try {
                hook.beforeWrite();
                SyncedFiles.replace(planFile(id), plan.toBytes());
                staging.swapIn(plan, unchanged);
                hook.beforeWrite();
                Files.delete(planFile(id));
            } catch (IOException | RuntimeException e) {
                rollBack(id);
                throw e;
            }
        }
    }

    private void recoverLocked() throws IOException {
        for (String id : ids()) {
            Optional<LockFile> abandoned = LockFile.tryAcquire(lockFile(id));
            if (abandoned.isPresent()) {
                try (LockFile lock = abandoned.get()) {
                    rollBack(id);
                    cleanUp(id);
                }
            }
        }
    }

    private void rollBack(String id) {
        if (!Files.exists(planFile(id))) {
            return;
        }
        StagingFolder staging = new StagingFolder(root, id, hook);
        try {
            Threads.finish(() -> {
                List<String> kept = staging.swapOut(ApplyPlan.parse(Files.readAllBytes(planFile(id))));
                hook.beforeWrite();
                Files.delete(planFile(id));
                warn("An unfinished apply to " + root + " was rolled back"
                        + (kept.isEmpty() ? "." : ", except for what has changed since: " + Checkout.some(kept) + "."));
            });
        } catch (IOException e) {
            throw new SandboxException(
                    INTERNAL,
                    "An apply was written in part and could not be undone (" + e
                            + "). Ask the user to remove the cause, and try again. The old files are in "
                            + staging.path() + "; deleting " + planFile(id)
                            + " discards them and keeps the project as it is.",
                    e);
        }
    }

    /** A failure here leaves the lock file, so the next recovery tries again. */
    private void cleanUp(String id) {
        Path staging = new StagingFolder(root, id, hook).path();
        try {
            hook.beforeWrite();
            Threads.finish(() -> {
                // The plan's deletion must be durable before its backups are deleted.
                SyncedFiles.sync(folder);
                Folders.delete(staging);
                Files.deleteIfExists(folder.resolve(id + ".json.new"));
                Files.deleteIfExists(lockFile(id));
            });
        } catch (IOException e) {
            warn(staging + " could not be removed: " + e);
        }
    }

    private List<String> ids() throws IOException {
        return Folders.list(folder).stream()
                .map(file -> String.valueOf(file.getFileName()))
                .filter(name -> name.endsWith(LOCK_SUFFIX))
                .map(name -> name.substring(0, name.length() - LOCK_SUFFIX.length()))
                .toList();
    }

    private LockFile lockProject() throws IOException, InterruptedException {
        return LockFile.acquire(folder.resolve("project"));
    }

    private Path lockFile(String id) {
        return folder.resolve(id + LOCK_SUFFIX);
    }

    private Path planFile(String id) {
        return folder.resolve(id + ".json");
    }

    private static void warn(String message) {
        LoggerFactory.getLogger(ApplyJournal.class).warn("{}", message);
    }
}
