package io.agenticsandbox.internal.os;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** An exclusive lock among threads and processes, which the system releases when its process dies. Not reentrant. */
public final class LockFile implements Closeable {
    private static final Duration RETRY_INTERVAL = Duration.ofMillis(10);

    // Closing any descriptor of a file drops this process's lock on it, so a held file must not be opened again.
    private static final Set<Path> HELD = ConcurrentHashMap.newKeySet();

    private final Path path;
    private final FileChannel channel;

    private LockFile(Path path, FileChannel channel) {
        this.path = path;
        this.channel = channel;
    }

    /** Polls, because a blocking lock reports false deadlocks between processes that have several threads. */
    public static LockFile acquire(Path file) throws IOException, InterruptedException {
        while (true) {
            Optional<LockFile> lock = tryAcquire(file);
            if (lock.isPresent()) {
                return lock.get();
            }
            Thread.sleep(RETRY_INTERVAL);
        }
    }

    /** Creates the file and its folder if they are missing. Empty if the lock is held. */
    public static Optional<LockFile> tryAcquire(Path file) throws IOException {
        Path path = Folders.createPrivate(requireNonNull(file.getParent()))
                .toRealPath()
                .resolve(file.getFileName());
        if (!HELD.add(path)) {
            return Optional.empty();
        }
        FileChannel channel = null;
        boolean locked = false;
        try {
            channel = FileChannel.open(path, CREATE, WRITE);
            locked = channel.tryLock() != null;
            return locked ? Optional.of(new LockFile(path, channel)) : Optional.empty();
        } finally {
            if (!locked) {
                try {
                    if (channel != null) {
                        channel.close();
                    }
                } finally {
                    HELD.remove(path);
                }
            }
        }
    }

    public Path path() {
        return path;
    }

    @Override
    public void close() throws IOException {
        try {
            channel.close();
        } finally {
            HELD.remove(path);
        }
    }
}
