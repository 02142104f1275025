package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.internal.files.Mounts;
import io.agenticsandbox.internal.image.VmFiles;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.system.Folders;
import io.agenticsandbox.internal.system.Ids;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** The operator's read-only folders as disks. They are cached by content, because a template records its disks. */
final class DataDisks {
    private DataDisks() {}

    static synchronized List<Path> of(RuntimeContext context) throws IOException, InterruptedException {
        List<Path> disks = new ArrayList<>();
        for (Mounts.Mount mount : context.mounts()) {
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
            }
            disks.add(disk);
        }
        return disks;
    }

    /** The newest of the older versions stays, for a server that still runs on it. */
    private static void dropUnused(Path folder) throws IOException {
        List<Path> newestFirst = Folders.list(folder).stream()
                .filter(file -> !file.endsWith("lock"))
                .sorted(Comparator.comparingLong(file -> -file.toFile().lastModified()))
                .toList();
        for (Path disk : newestFirst.stream().skip(1).toList()) {
            Files.delete(disk);
        }
    }
}
