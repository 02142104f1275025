package io.agenticsandbox.internal.events;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.schema.JsonObject;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One line of JSON for each event and each of the gateway's decisions, in a file that all servers on a state folder append to. */
final class AuditLog {
    private static final Logger LOG = LoggerFactory.getLogger(AuditLog.class);
    private static final long MAX_BYTES = 32 << 20;
    private static final int OLD_FILES = 3;
    private static final long REOPEN_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Path file;
    private final ReentrantLock writing = new ReentrantLock();
    private @Nullable OutputStream log;
    private long openedAt;

    AuditLog(Path stateDir) {
        this.file = stateDir.resolve("audit.log");
    }

    void add(JsonObject entry) {
        byte[] line = (entry + "\n").getBytes(UTF_8);
        writing.lock();
        try {
            // Another server may have rotated it meanwhile.
            if (log == null || System.nanoTime() - openedAt > REOPEN_NANOS) {
                log = open();
            }
            log.write(line);
        } catch (IOException e) {
            LOG.warn("The audit log cannot be written: {}", e.toString());
        } finally {
            writing.unlock();
        }
    }

    void close() {
        writing.lock();
        try {
            Optional.ofNullable(log).ifPresent(Duplex::closeQuietly);
            log = null;
        } finally {
            writing.unlock();
        }
    }

    /** Not a channel, which an interrupt would close: a cancelled call is logged too. */
    private OutputStream open() throws IOException {
        close();
        if (file.toFile().length() > MAX_BYTES) {
            rotate();
        }
        if (!Files.exists(file)) {
            Folders.createPrivate(requireNonNull(file.getParent()));
            Files.newByteChannel(
                            file,
                            Set.of(StandardOpenOption.CREATE, StandardOpenOption.APPEND),
                            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")))
                    .close();
        }
        openedAt = System.nanoTime();
        return new FileOutputStream(file.toFile(), true);
    }

    private void rotate() throws IOException {
        for (int age = OLD_FILES; age > 0; age--) {
            Path newer = age == 1 ? file : Path.of(file + "." + (age - 1));
            if (Files.exists(newer)) {
                Files.move(newer, Path.of(file + "." + age), StandardCopyOption.ATOMIC_MOVE);
            }
        }
    }
}
