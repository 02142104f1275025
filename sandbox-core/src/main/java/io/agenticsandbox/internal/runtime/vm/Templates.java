package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Threads;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Snapshots of machines that have just booted, in the cache and shared by all servers. A template's folder is named by
 * its fingerprint and a random part, so deleting a broken one cannot hit its successor. It appears whole or not at all.
 */
final class Templates {
    private static final int MAX_KEPT = 12;
    // A second lock on a file from the same process is an error, not a wait.
    private static final ReentrantLock MAKING = new ReentrantLock();

    private Templates() {}

    static VmSnapshot obtain(VmConfig vmConfig, String fingerprint) throws IOException, InterruptedException {
        Path store = vmConfig.context().settings().cacheDir().resolve("templates");
        Optional<Path> found = find(store, fingerprint);
        return new VmSnapshot(vmConfig, found.isPresent() ? found.get() : makeOnce(vmConfig, store, fingerprint), true);
    }

    private static Optional<Path> find(Path store, String fingerprint) throws IOException {
        for (Path folder : Folders.list(store)) {
            if (String.valueOf(folder.getFileName()).startsWith(fingerprint)
                    && Files.exists(folder.resolve(VmmProcess.DISK))) {
                return Optional.of(Files.setLastModifiedTime(folder, FileTime.from(Instant.now())));
            }
        }
        return Optional.empty();
    }

    private static Path makeOnce(VmConfig vmConfig, Path store, String fingerprint)
            throws IOException, InterruptedException {
        MAKING.lockInterruptibly();
        try (FileChannel lock = FileChannel.open(
                Folders.createPrivate(store).resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            lock.lock();
            Optional<Path> found = find(store, fingerprint);
            if (found.isPresent()) {
                return found.get();
            }
            Path partial = store.resolve("partial");
            Folders.delete(partial);
            dropLeastUsed(store);
            make(vmConfig, partial);
            return Files.move(partial, store.resolve(fingerprint + "-" + Ids.randomHex(4)));
        } finally {
            MAKING.unlock();
        }
    }

    private static void make(VmConfig vmConfig, Path target) throws IOException, InterruptedException {
        VmDisk disk = VmDisk.empty(vmConfig);
        Path snapshot = vmConfig.newPath("snapshot");
        try {
            VmMachine machine = disk.start();
            try {
                machine.agent().call(VmMachine.withTime("prepare_template"));
                machine.agent().call(Agent.request("execute").put("command", "true"));
                machine.freezeInto(snapshot);
            } finally {
                Threads.finish(machine::destroy);
            }
            Folders.createPrivate(target);
            for (Path file : Folders.list(snapshot)) {
                Path copy = target.resolve(file.getFileName());
                Folders.copySparse(file, copy);
                Folders.readableByAll(copy);
            }
        } finally {
            disk.delete();
            Threads.finish(() -> Folders.delete(snapshot));
        }
    }

    private static void dropLeastUsed(Path store) throws IOException, InterruptedException {
        List<Path> newestFirst = Folders.list(store).stream()
                .filter(Files::isDirectory)
                .sorted(Comparator.comparingLong(folder -> -folder.toFile().lastModified()))
                .toList();
        for (Path folder : newestFirst.stream().skip(MAX_KEPT - 1).toList()) {
            Folders.delete(folder);
        }
    }
}
