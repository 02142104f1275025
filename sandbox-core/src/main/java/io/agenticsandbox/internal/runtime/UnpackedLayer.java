package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.FileChanges;
import io.agenticsandbox.internal.agent.SavedFiles;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.LockFile;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/**
 * A shared layer as a folder, which disks mount as the lower layer of their /workspace and HOME.
 *
 * @param name of the folder. Each runtime has its own, because their users have different ids on the host
 */
public record UnpackedLayer(SharedLayer layer, String name) {
    /** The guest's paths, by their folders' names in a layer and in a disk. */
    public static final Map<String, String> FOLDERS =
            Map.of("workspace", GuestLayout.WORKSPACE, "home", GuestLayout.HOME);

    /** The folder of a disk that holds the sandbox's changes to the layer. */
    public static final String UPPER = "files";

    public static final String WORK = "files-work";
    public static final String INDEX = "index";

    /** Where the agent finds the index and the upper folder. With those, it finds the changes without a walk of all files. */
    public static final String GUEST_INDEX = GuestLayout.SHARED_LAYER + "/" + INDEX;

    public static final String GUEST_UPPER = GuestLayout.SHARED_LAYER + "/" + UPPER;

    private static final String BOOT = "boot";

    /** Makes an empty disk whose {@link #FOLDERS} are in its stored folder. */
    public interface DiskFactory {
        Disk create() throws IOException, InterruptedException;
    }

    /** Without syncs, an unmount does not wait for a sync of the host's whole file system. */
    public static String overlayOptions(boolean syncs) {
        return "nosuid,nodev,redirect_dir=on,index=off,metacopy=off" + (syncs ? "" : ",volatile");
    }

    public Path folder() {
        return layer.folder().resolve(name);
    }

    /** Has a sandbox unpack the layer, unless that has been done. Returns whether new disks may mount it. */
    public boolean prepare(ServerFolder server, DiskFactory disks) throws IOException, InterruptedException {
        if (!Files.exists(folder())) {
            try (LockFile unused = LockFile.acquire(layer.folder().resolve("lock"))) {
                if (!Files.exists(folder())) {
                    Disk disk = disks.create();
                    unpackInto(disk, server.stored(disk.name()));
                }
            }
        }
        // The files are synced only once a durable disk mounts them, so a crash of the host may have damaged them.
        Path boot = folder().resolve(BOOT);
        return Files.exists(boot) && Files.readString(boot).equals(bootId());
    }

    JsonObject agentConfiguration() {
        JsonObject uppers = new JsonObject();
        FOLDERS.forEach((folder, target) -> uppers.put(target, GUEST_UPPER + "/" + folder));
        return new JsonObject().put("id", layer.id()).put("index", GUEST_INDEX).put("uppers", uppers);
    }

    private void unpackInto(Disk disk, Path stored) throws IOException, InterruptedException {
        try {
            Machine machine = disk.start();
            try {
                SavedFiles.restoreArchive(
                        machine.agent(), layer.archive(), machine.lend(layer.archive(), SavedFiles.LENT_ARCHIVE));
                Path index = stored.resolve(INDEX);
                if (FileChanges.storeIndex(machine.agent(), layer.id(), index)) {
                    Folders.readableByAll(index);
                    Files.writeString(stored.resolve(BOOT), bootId());
                }
            } finally {
                machine.destroy();
            }
            Files.move(stored, folder());
        } finally {
            disk.delete();
        }
    }

    private static String bootId() {
        return Platform.kernelFile(Path.of("/proc/sys/kernel/random/boot_id"));
    }
}
