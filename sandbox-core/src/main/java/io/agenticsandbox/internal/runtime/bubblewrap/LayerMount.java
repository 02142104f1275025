package io.agenticsandbox.internal.runtime.bubblewrap;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.FileChanges;
import io.agenticsandbox.internal.agent.SavedFiles;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.IdRange;
import io.agenticsandbox.internal.os.LockFile;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * A shared layer as a folder, which disks mount below their /workspace and HOME.
 *
 * <p>It needs a root server. An overlay that an ordinary user mounts cannot rename a folder of its lower layer, and
 * programs such as git do not expect that error.
 *
 * @param syncs as for {@link Overlay}
 */
record LayerMount(SharedLayer layer, boolean syncs) {
    /** The folder of a disk that holds the sandbox's changes to the layer. */
    static final String UPPER = "files";

    static final String WORK = "files-work";

    static final Path STAGED = Path.of("/tmp/layer");
    static final Path MERGED = Path.of("/tmp/files");
    static final List<String> FOLDERS = List.of("workspace", "home");

    private static final String INDEX = "index";
    private static final String BOOT = "boot";
    private static final String OPTIONS = "nosuid,nodev,redirect_dir=on,index=off,metacopy=off";
    private static final String SET_UP = """
            cd "$0"
            [ -d files-work ] || install -d -m 755 files files-work
            [ ! -d files-work/work/incompat ] || rm -r files-work/work/incompat
            mount -n -t overlay -o "lowerdir=/tmp/layer,upperdir=files,workdir=files-work,$1" files /tmp/files
            shift
            exec "$@\"""";
    private static final String TRIAL = """
            cd "$0"
            mkdir -p lower/old files work merged
            : >lower/old/file
            mount -n -t overlay -o lowerdir=lower,upperdir=files,workdir=work,volatile,%s trial merged
            mv merged/old merged/new
            [ ! -e files/new/file ]""".formatted(OPTIONS);

    /** Makes the empty disk in which a layer is unpacked. */
    interface DiskFactory {
        FolderDisk create() throws IOException, InterruptedException;
    }

    static boolean isSupported(RuntimeContext context, IdRange ids) throws IOException, InterruptedException {
        return Platform.isRoot() && Overlay.passes(TRIAL, context, ids, "Forks copy their files");
    }

    /** Has a sandbox unpack the layer, unless that has been done. Returns whether new disks may mount it. */
    boolean unpack(DiskFactory disks) throws IOException, InterruptedException {
        if (!Files.exists(folder())) {
            try (LockFile unused = LockFile.acquire(layer.folder().resolve("lock"))) {
                if (!Files.exists(folder())) {
                    unpackInto(disks.create());
                }
            }
        }
        // The files are synced only once a durable disk mounts them, so a crash of the host may have damaged them.
        Path boot = folder().resolve(BOOT);
        return Files.exists(boot) && Files.readString(boot).equals(bootId());
    }

    Path folder() {
        return layer.folder().resolve("unpacked");
    }

    /** The words before the command that mounts the root. They run in a private /tmp. */
    List<String> setUp(Path disk) {
        return List.of("/bin/sh", "-ec", SET_UP, disk.toString(), options());
    }

    String options() {
        return OPTIONS + (syncs ? "" : ",volatile");
    }

    /** Arguments of bwrap that show the agent what it needs to find the changes. */
    static List<String> agentMounts(Path disk) {
        return List.of(
                "--ro-bind",
                STAGED.resolve(INDEX).toString(),
                GuestLayout.SHARED_LAYER + "/" + INDEX,
                "--ro-bind",
                disk.resolve(UPPER).toString(),
                GuestLayout.SHARED_LAYER + "/" + UPPER);
    }

    /** Tells the agent where {@link #agentMounts} puts those. */
    JsonObject agentConfiguration() {
        JsonObject uppers = new JsonObject();
        FOLDERS.forEach(name -> uppers.put(
                requireNonNull(FolderDisk.FOLDERS.get(name)), GuestLayout.SHARED_LAYER + "/" + UPPER + "/" + name));
        return new JsonObject()
                .put("id", layer.id())
                .put("index", GuestLayout.SHARED_LAYER + "/" + INDEX)
                .put("uppers", uppers);
    }

    private void unpackInto(FolderDisk disk) throws IOException, InterruptedException {
        try {
            Machine machine = disk.start();
            try {
                SavedFiles.restoreArchive(
                        machine.agent(), layer.archive(), machine.lend(layer.archive(), SavedFiles.LENT_ARCHIVE));
                Path index = disk.path().resolve(INDEX);
                if (FileChanges.storeIndex(machine.agent(), layer.id(), index)) {
                    Folders.readableByAll(index);
                    Files.writeString(disk.path().resolve(BOOT), bootId());
                }
            } finally {
                machine.destroy();
            }
            Files.move(disk.path(), folder());
        } finally {
            disk.delete();
        }
    }

    private static String bootId() {
        return Platform.kernelFile(Path.of("/proc/sys/kernel/random/boot_id"));
    }
}
