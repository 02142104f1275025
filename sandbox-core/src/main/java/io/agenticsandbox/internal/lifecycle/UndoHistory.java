package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.agent.FileChanges;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.storage.state.ArchiveState;
import io.agenticsandbox.internal.storage.state.ArchiveWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Keeps a sandbox's files as they were after each recent call that changed them. Saving runs in the background, and
 * the next call that could change files waits for it. The machine lock guards the history.
 */
final class UndoHistory {
    private record Entry(ArchiveState state, String digest) {}

    private final SandboxController sandbox;
    private final int maxSteps;

    /** Oldest first. Unless the history is outdated, the last has the present files. */
    private final List<Entry> entries = new ArrayList<>();

    private volatile boolean isOutdated = true;

    UndoHistory(SandboxController sandbox, Settings settings) {
        this.sandbox = sandbox;
        this.maxSteps = sandbox.spec().ephemeral() || !Checkpoints.hasOwnFiles(sandbox.config()) ? 0 : settings.undo();
    }

    /** Needs no lock. */
    void markOutdated() {
        isOutdated = true;
    }

    /** Calls that overlap become one step. A failure empties the history, so that an undo never skips a call. */
    void update(RunningMachine running, Consumer<String> notices) throws InterruptedException {
        if (maxSteps == 0 || sandbox.machine.calls.get() > 0 || !isOutdated) {
            return;
        }
        try {
            String digest = FileChanges.digest(running.agent());
            if (entries.isEmpty() || !entries.getLast().digest().equals(digest)) {
                entries.add(new Entry(
                        sandbox.archives.save(sandbox.archiveSource(running), ArchiveWriter.Content.FILES), digest));
            }
            isOutdated = false;
            keepLast(maxSteps + 1);
        } catch (SandboxException e) {
            if (running.agent().isAlive()) {
                clear();
                notices.accept(
                        "Undo cannot go back past this call, because the files were not saved: " + e.getMessage());
            }
        }
    }

    /** Needs no lock. The next call reports a failure, and tries again. */
    void updateInBackground() {
        if (maxSteps == 0 || !isOutdated) {
            return;
        }
        var unused = Threads.inBackground(() -> {
            sandbox.machine.lock.lock();
            try {
                Optional<RunningMachine> running = sandbox.machine.running();
                if (running.isPresent()) {
                    update(running.get(), sandbox.pendingNotices::add);
                }
                return true;
            } finally {
                sandbox.machine.lock.unlock();
            }
        });
    }

    /** Returns the files from before the last step. The history keeps its own reference to them. */
    ArchiveState previous(RunningMachine running, Consumer<String> notices) throws InterruptedException {
        if (maxSteps == 0) {
            throw new SandboxException(
                    UNSUPPORTED,
                    "Undo needs a server that was started with --undo N, and a sandbox that lasts. Save a checkpoint before a risky call instead.");
        }
        update(running, notices);
        if (isOutdated || entries.size() < 2) {
            throw new SandboxException(
                    NOT_FOUND,
                    "There is nothing to undo. The server keeps the last " + maxSteps
                            + " calls that changed files (--undo), and none from before its own start.");
        }
        return entries.get(entries.size() - 2).state();
    }

    /**
     * Records that the sandbox now runs on the files of {@link #previous}, which have new inodes and so a new digest.
     */
    void stepBack(RunningMachine running) throws InterruptedException {
        entries.removeLast().state().release();
        isOutdated = true;
        String digest = FileChanges.digest(running.agent());
        entries.add(new Entry(entries.removeLast().state(), digest));
        isOutdated = false;
    }

    void clear() {
        keepLast(0);
        isOutdated = true;
    }

    private void keepLast(int count) {
        while (entries.size() > count) {
            entries.removeFirst().state().release();
        }
    }
}
