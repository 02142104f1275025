package io.agenticsandbox.internal.runtime.vm;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.SyncedFiles;
import io.agenticsandbox.internal.runtime.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A disk that is a sparse file. Only its guest ever reads the file system in it. */
final class VmDisk implements Disk {
    private static final Logger LOG = LoggerFactory.getLogger(VmDisk.class);

    private final VmConfig vmConfig;
    private final Path file;
    private @Nullable VmSnapshot firstStart;

    private VmDisk(VmConfig vmConfig, Path file, @Nullable VmSnapshot firstStart) {
        this.vmConfig = vmConfig;
        this.file = file;
        this.firstStart = firstStart;
    }

    static VmDisk empty(VmConfig vmConfig) throws IOException, InterruptedException {
        VmDisk disk = new VmDisk(vmConfig, vmConfig.newStoredPath("disk"), null);
        format(disk.file, vmConfig.config().diskBytes(), "");
        return disk;
    }

    /** A build's disk is a larger copy of the root, so that the guest's kernel needs no overlay. */
    static VmDisk copyOfRoot(VmConfig vmConfig) throws IOException, InterruptedException {
        VmDisk disk = new VmDisk(vmConfig, vmConfig.newStoredPath("disk"), null);
        long bytes = Math.max(vmConfig.config().diskBytes(), Files.size(vmConfig.root()));
        try {
            Folders.copySparse(vmConfig.root(), disk.file);
            Programs.checkTied(
                    Duration.ofMinutes(10),
                    "env",
                    "RESIZE2FS_FORCE_LAZY_ITABLE_INIT=1",
                    Programs.require("resize2fs", "e2fsprogs"),
                    "-f",
                    disk.file.toString(),
                    (bytes >> 10) + "K");
            return disk;
        } catch (IOException | InterruptedException | RuntimeException e) {
            disk.delete();
            throw e;
        }
    }

    static VmDisk open(VmConfig vmConfig, String name) throws IOException {
        return new VmDisk(vmConfig, vmConfig.context().folder().stored(name).toRealPath(), null);
    }

    static void format(Path file, long bytes, String moreOptions) throws IOException, InterruptedException {
        // Nothing needs zeroing in a sparse file.
        Programs.check(
                Duration.ofMinutes(10),
                List.of(
                        Programs.require("mke2fs", "e2fsprogs"),
                        "-q",
                        "-t",
                        "ext4",
                        "-m",
                        "0",
                        "-b",
                        "4096",
                        "-i",
                        "8192",
                        "-O",
                        "sparse_super2,^resize_inode",
                        "-E",
                        "lazy_itable_init=1,lazy_journal_init=1,num_backup_sb=0,nodiscard" + moreOptions,
                        file.toString(),
                        (bytes >> 10) + "k"),
                line -> {});
    }

    static VmDisk copyOf(VmSnapshot snapshot) throws IOException, InterruptedException {
        VmDisk disk = new VmDisk(
                snapshot.vmConfig(),
                snapshot.vmConfig().newStoredPath("disk"),
                snapshot.keepsMemory() ? snapshot : null);
        try {
            Folders.copySparse(snapshot.folder().resolve(VmmProcess.DISK), disk.file);
            return disk;
        } catch (IOException | InterruptedException e) {
            disk.delete();
            throw e;
        }
    }

    @Override
    public String name() {
        return String.valueOf(file.getFileName());
    }

    @Override
    public VmMachine start() throws IOException, InterruptedException {
        VmSnapshot snapshot = firstStart;
        firstStart = null;
        if (snapshot != null) {
            try {
                return VmMachine.start(vmConfig, file, new VmPlan.Restore(snapshot.folder()));
            } catch (IOException e) {
                if (!snapshot.isTemplate()) {
                    throw new IOException("its snapshot could not be restored: " + e.getMessage(), e);
                }
                LOG.warn("A template could not be restored, and will be made again: {}", e.getMessage());
                snapshot.delete();
            }
        }
        Path initramfs = vmConfig.writeInitramfs();
        try {
            return VmMachine.start(vmConfig, file, new VmPlan.Boot(vmConfig.kernel(), initramfs));
        } finally {
            Files.delete(initramfs);
        }
    }

    @Override
    public void sync() throws IOException {
        SyncedFiles.sync(file);
        SyncedFiles.sync(requireNonNull(file.getParent()));
    }

    @Override
    public void delete() throws IOException {
        Files.deleteIfExists(file);
    }
}
