package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.runtime.Attachment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Named volumes as file systems in sparse files. */
final class VolumeFiles {
    // In the superblock's s_feature_incompat. See the kernel's Documentation/filesystems/ext4.
    private static final long FEATURES_AT = 1024 + 0x60;
    private static final int NEEDS_RECOVERY = 4;

    private VolumeFiles() {}

    /** A reader whose writer was killed must replay the journal, and gets a copy for that in the scratch folder. */
    static VmPlan.Drive attach(VmConfig vmConfig, Attachment volume, Path scratch)
            throws IOException, InterruptedException {
        Path file = vmConfig.context().folder().stored(volume.storage());
        createIfMissing(vmConfig, file, volume.sizeBytes());
        if (volume.readOnly() && needsRecovery(file)) {
            Path copy = Files.createDirectories(scratch).resolve(volume.storage());
            Folders.copySparse(file, copy);
            return new VmPlan.Drive(copy, true);
        }
        return new VmPlan.Drive(file, !volume.readOnly());
    }

    private static void createIfMissing(VmConfig vmConfig, Path file, long bytes)
            throws IOException, InterruptedException {
        if (Files.exists(file)) {
            return;
        }
        Path fresh = vmConfig.newPath("volume");
        try {
            VmDisk.format(fresh, bytes, ",root_owner=" + GuestLayout.UID + ":" + GuestLayout.UID);
            Programs.check(
                    vmConfig.startDeadline(),
                    List.of("debugfs", "-w", "-R", "rmdir /lost+found", fresh.toString()),
                    line -> {});
            Files.createLink(file, Folders.readableByAll(fresh));
        } catch (FileAlreadyExistsException anotherReaderWasFirst) {
            // Another reader created the file first, and that file is equally empty.
        } finally {
            Files.deleteIfExists(fresh);
        }
    }

    private static boolean needsRecovery(Path file) throws IOException {
        try (FileChannel channel = FileChannel.open(file)) {
            ByteBuffer features = ByteBuffer.allocate(1);
            channel.read(features, FEATURES_AT);
            return (features.get(0) & NEEDS_RECOVERY) != 0;
        }
    }
}
