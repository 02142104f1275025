package io.agenticsandbox.internal.storage.state;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Removals;
import io.agenticsandbox.internal.os.SyncedFiles;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A saved state. It is reference-counted, and deleted when the last reference is released. */
public abstract sealed class SavedState permits VmSnapshotState, ArchiveState {

    private final AtomicInteger users = new AtomicInteger(1);
    private final @Nullable Baseline baseline;

    SavedState(@Nullable Baseline baseline) {
        this.baseline = baseline;
    }

    /** The name that it is stored under. */
    public abstract String storage();

    /** Starts a machine for this state. The caller then calls {@link #fill} on it. */
    public abstract StartedMachine start(MachineProvider provider, MachineConfig config) throws InterruptedException;

    /** Waits until it would outlast a crash of the host. */
    public void sync(MachineProvider provider) throws IOException {
        Path folder = provider.folder().stored(storage());
        for (Path file : Stream.concat(
                        Folders.list(folder).stream(), Stream.of(folder, requireNonNull(folder.getParent())))
                .toList()) {
            SyncedFiles.sync(file);
        }
    }

    /** Restores the state into the machine, and reports to the listener what could not be restored. */
    public abstract void fill(Machine machine, Consumer<String> notices) throws InterruptedException;

    /** Whether background processes keep running in a copy. */
    public abstract boolean hasProcesses();

    /** What could not be saved, in sentences for the model. */
    public abstract List<String> losses();

    abstract void delete() throws IOException, InterruptedException;

    /** The baseline of this state's copy of the user's project. */
    public final @Nullable Baseline baseline() {
        return baseline;
    }

    /** Adds a reference. The caller must already hold one, or hold the lock that guards one. */
    public final SavedState share() {
        users.incrementAndGet();
        return this;
    }

    public final void release() {
        if (users.decrementAndGet() == 0) {
            Removals.inBackground(() -> Removals.tryAndRetry("A saved state", this::delete));
        }
    }
}
