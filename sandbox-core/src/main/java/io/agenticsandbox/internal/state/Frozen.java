package io.agenticsandbox.internal.state;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.pool.Started;
import io.agenticsandbox.internal.pool.Supply;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.internal.runtime.Snapshot;
import io.agenticsandbox.internal.system.Threads;
import io.agenticsandbox.internal.workspace.Checkout;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** A snapshot of a whole machine, which fits only machines of its own shape. */
public final class Frozen extends Saved {
    private final Snapshot snapshot;
    private final Shape shape;

    private Frozen(Snapshot snapshot, Shape shape, @Nullable Checkout checkout) {
        super(checkout);
        this.snapshot = snapshot;
        this.shape = shape;
    }

    /** Empty if the runtime takes none. It waits through an interrupt, since the machine is paused meanwhile. */
    public static Optional<Saved> of(Machine machine, Shape shape, @Nullable Checkout checkout) {
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(machine::snapshot))
                    .map(snapshot -> new Frozen(snapshot, shape, checkout));
        } catch (ExecutionException e) {
            throw Threads.failureOf(e);
        }
    }

    @Override
    public Started start(Supply supply, Shape wanted) {
        if (!wanted.equals(shape)) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "That checkpoint is a snapshot, which fits only its own image, vcpu, memory and disk. Leave those out.");
        }
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(() -> Started.onNew(snapshot.newDisk())));
        } catch (ExecutionException e) {
            throw Threads.failureOf(e);
        }
    }

    @Override
    public void fill(Machine machine) {}

    @Override
    public boolean hasProcesses() {
        return true;
    }

    @Override
    public List<String> losses() {
        return List.of();
    }

    @Override
    void delete() throws IOException, InterruptedException {
        snapshot.delete();
    }
}
