package io.agenticsandbox.internal.storage.state;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Removals;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.storage.workspace.Checkout;
import io.agenticsandbox.internal.storage.workspace.Project;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A saved state. It counts its users, and is deleted when the last lets go. */
public abstract sealed class SavedState permits VmSnapshotState, ArchiveState {

    private final AtomicInteger users = new AtomicInteger(1);
    private final @Nullable Checkout checkout;

    SavedState(@Nullable Checkout checkout) {
        this.checkout = checkout == null ? null : checkout.copy();
    }

    /** Finds again what {@link #asJson} described. */
    public static SavedState of(
            JsonObject stored, MachineProvider provider, MachineConfig config, @Nullable Project project) {
        Checkout checkout = Checkout.of(stored.object("checkout"), project);
        return stored.flag("snapshot")
                ? new VmSnapshotState(stored.text("storage"), provider, config, checkout)
                : new ArchiveState(
                        provider.folder().stored(stored.text("storage")), stored.strings("losses"), checkout);
    }

    /** The name that it is stored under. */
    public abstract String storage();

    public final JsonObject asJson() {
        return new JsonObject()
                .put("storage", storage())
                .putIfSet("snapshot", this instanceof VmSnapshotState)
                .putIfSet("losses", losses())
                .put("checkout", checkout == null ? null : checkout.asJson());
    }

    /** A machine that {@link #fill} is then to be called on. */
    public abstract StartedMachine start(MachineProvider provider, MachineConfig config) throws InterruptedException;

    /** Waits until it would outlast a crash of the host. */
    public final void sync(MachineProvider provider) throws IOException {
        Path folder = provider.folder().stored(storage());
        for (Path file :
                Stream.concat(Folders.list(folder).stream(), Stream.of(folder)).toList()) {
            try (FileChannel channel = FileChannel.open(file)) {
                channel.force(true);
            }
        }
    }

    public abstract void fill(Machine machine) throws InterruptedException;

    /** Whether what ran in the background goes on in a copy. */
    public abstract boolean hasProcesses();

    /** What could not be saved, in sentences for the model. */
    public abstract List<String> losses();

    abstract void delete() throws IOException, InterruptedException;

    /** For the copy's own use. */
    public final @Nullable Checkout checkout() {
        return checkout == null ? null : checkout.copy();
    }

    /** Only for someone who is a user already, or holds the lock that guards one. */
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
