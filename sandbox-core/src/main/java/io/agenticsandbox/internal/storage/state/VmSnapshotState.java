package io.agenticsandbox.internal.storage.state;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.Snapshot;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A snapshot of a whole machine, which fits only machines of its own configuration. */
public final class VmSnapshotState extends SavedState {
    private final String storage;
    private final MachineProvider provider;
    private final MachineConfig config;
    private volatile boolean keepsMemory = true;

    public VmSnapshotState(
            String storage, MachineProvider provider, MachineConfig config, @Nullable Baseline baseline) {
        super(baseline);
        this.storage = storage;
        this.provider = provider;
        this.config = config;
    }

    /** Takes a snapshot, or returns empty if the runtime cannot. Uninterruptible, since the machine is paused. */
    public static Optional<SavedState> of(
            Machine machine, MachineProvider provider, MachineConfig config, @Nullable Baseline baseline) {
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(machine::snapshot))
                    .map(snapshot -> new VmSnapshotState(snapshot.name(), provider, config, baseline));
        } catch (ExecutionException e) {
            throw Threads.failureOf(e);
        }
    }

    @Override
    public String storage() {
        return storage;
    }

    @Override
    public StartedMachine start(MachineProvider unused, MachineConfig wanted) throws InterruptedException {
        if (!provider.resolve(wanted.withPreserved(false)).equals(provider.resolve(config))) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "That checkpoint is a snapshot, which fits only its own image, vcpu, memory, disk and volumes. Leave those out.");
        }
        MachineProvider.Place place = provider.placeOf(config);
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(() -> {
                Snapshot snapshot = place.runtime().openSnapshot(place.config(), storage);
                keepsMemory = snapshot.keepsMemory();
                return StartedMachine.onNew(snapshot.newDisk());
            }));
        } catch (ExecutionException e) {
            throw Threads.failureOf(e);
        }
    }

    @Override
    public void fill(Machine machine, Consumer<String> notices) {}

    @Override
    public boolean hasProcesses() {
        return keepsMemory;
    }

    @Override
    public List<String> losses() {
        return keepsMemory
                ? List.of()
                : List.of(
                        "The host, the image or the server has changed since the snapshot, so only its files were restored.");
    }

    @Override
    void delete() throws IOException, InterruptedException {
        Folders.delete(provider.folder().stored(storage));
    }
}
