package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.RuntimeReport;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One way of isolating sandboxes, working for one server. */
public interface SandboxRuntime {
    /** Finds out whether it works here, under a deadline. The other methods need a usable report first. */
    RuntimeReport probe() throws InterruptedException;

    /** Like {@link #probe}, for `doctor`. Adds the checks that would slow a server's start. */
    default RuntimeReport examine() throws InterruptedException {
        return probe();
    }

    /** Whether a preserved sandbox needs another kind of disk than the pool's. */
    default boolean storesPreservedApart() {
        return false;
    }

    /** Whether its machines can run on without a server, for the next one to attach to. */
    default boolean outlastsServers() {
        return false;
    }

    /** Builds what the settings' image lacks for this runtime, and says where the image is. Needs no probe. */
    String buildImage(ImageBuilder builder, Consumer<String> progress) throws IOException, InterruptedException;

    /** The version of its image that a new sandbox gets, or null if it cannot be pinned. */
    @Nullable
    String imageVersion(MachineConfig config) throws IOException, InterruptedException;

    /** Why this runtime's sandboxes may not use root, or empty if they may. */
    String rootRefusal();

    /** How many sandboxes of this configuration can be pooled without taking resources from those in use. */
    default int maxPooled(MachineConfig config) {
        return Integer.MAX_VALUE;
    }

    /** Waits for what sandboxes of this configuration need, or throws {@code not_ready}. Quick once it has returned. */
    void prepare(MachineConfig config) throws IOException, InterruptedException;

    Disk createDisk(MachineConfig config) throws IOException, InterruptedException;

    /** Whether disks of this configuration can have a layer's files without a copy of them. */
    default boolean mountsLayers(MachineConfig config) throws IOException, InterruptedException {
        return false;
    }

    /**
     * A disk for a saved state that is quicker to fill than an empty one, if the runtime has such a disk.
     *
     * @param layer the state's, which the disk may mount
     * @param modules the Python libraries that its variables need, which the machine may start with
     */
    default Optional<Disk> createDiskFor(Optional<SharedLayer> layer, List<String> modules, MachineConfig config)
            throws IOException, InterruptedException {
        return Optional.empty();
    }

    /** A disk that was made earlier, perhaps by another server. Fails if it is gone. */
    Disk openDisk(MachineConfig config, String name) throws IOException, InterruptedException;

    /** Opens a snapshot that was made earlier. A snapshot that no longer matches the host still provides its files. */
    default Snapshot openSnapshot(MachineConfig config, String name) throws IOException, InterruptedException {
        throw new IOException("this runtime has no snapshots");
    }

    /** Removes what a disk or a volume has outside the state folder. Needs no probe. */
    default void erase(String name) throws IOException, InterruptedException {}

    /** Removes all that it made for its server outside the state folder and cgroups, except for these disks. Needs no probe. */
    default void sweep(Set<String> kept) throws IOException, InterruptedException {}
}
