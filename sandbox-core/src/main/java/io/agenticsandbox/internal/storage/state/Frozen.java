package io.agenticsandbox.internal.storage.state;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.runtime.pool.Started;
import io.agenticsandbox.internal.runtime.pool.Supply;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.internal.runtime.Snapshot;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.storage.workspace.Checkout;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** A snapshot of a whole machine, which fits only machines of its own shape. */
public final class Frozen extends Saved {
    private final String storage;
    private final Supply supply;
    private final Shape shape;
    private volatile boolean keepsMemory = true;

    Frozen(String storage, Supply supply, Shape shape, @Nullable Checkout checkout) {
        super(checkout);
        this.storage = storage;
        this.supply = supply;
        this.shape = shape;
    }

    /** Empty if the runtime takes none. It waits through an interrupt, since the machine is paused meanwhile. */
    public static Optional<Saved> of(Machine machine, Supply supply, Shape shape, @Nullable Checkout checkout) {
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(machine::snapshot))
                    .map(snapshot -> new Frozen(snapshot.name(), supply, shape, checkout));
        } catch (ExecutionException e) {
            throw Threads.failureOf(e);
        }
    }

    @Override
    public String storage() {
        return storage;
    }

    @Override
    public Started start(Supply unused, Shape wanted) throws InterruptedException {
        if (!supply.resolve(wanted.withPreserved(false)).equals(supply.resolve(shape))) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "That checkpoint is a snapshot, which fits only its own image, vcpu, memory, disk and volumes. Leave those out.");
        }
        Supply.Place place = supply.placeOf(shape);
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(() -> {
                Snapshot snapshot = place.runtime().openSnapshot(place.shape(), storage);
                keepsMemory = snapshot.keepsMemory();
                return Started.onNew(snapshot.newDisk());
            }));
        } catch (ExecutionException e) {
            throw Threads.failureOf(e);
        }
    }

    @Override
    public void fill(Machine machine) {}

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
        Folders.delete(supply.folder().stored(storage));
    }
}
