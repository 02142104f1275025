package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.image.VmFiles;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The operator's read-only folders as disks. They are cached by content, because a template records its disks. */
final class DataDisks {
    /** A shared lock for the life of the process tells other servers that a disk is needed. */
    private static final Map<Path, FileLock> IN_USE = new HashMap<>();

    private DataDisks() {}

    static synchronized List<Path> of(RuntimeContext context, MachineConfig config)
            throws IOException, InterruptedException {
        List<Path> disks = new ArrayList<>();
        for (Mounts.Mount mount : context.mounts(config)) {
            Path folder = Folders.createPrivate(context.settings()
                    .cacheDir()
                    .resolve("mounts")
                    .resolve(Ids.fingerprint(mount.original().toString())));
            Path disk = folder.resolve(mount.stamp() + ".ext4");
            try (FileChannel lock =
                    FileChannel.open(folder.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
                lock.lock();
                if (!Files.exists(disk)) {
                    dropUnused(folder);
                    VmFiles.makeDisk(mount.source(), disk, line -> {});
                }
                if (!IN_USE.containsKey(disk)) {
                    IN_USE.put(disk, FileChannel.open(disk).lock(0, Long.MAX_VALUE, true));
                }
            }
            disks.add(disk);
        }
        return disks;
    }

    private static void dropUnused(Path folder) throws IOException {
        for (Path disk : Folders.list(folder)) {
            if (!disk.endsWith("lock") && !IN_USE.containsKey(disk)) {
                try (FileChannel file = FileChannel.open(disk, StandardOpenOption.WRITE)) {
                    if (file.tryLock() != null) {
                        Files.delete(disk);
                    }
                }
            }
        }
    }
}
