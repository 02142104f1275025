package io.agenticsandbox.internal.events;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.net.Duplex;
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
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A file of the audit log, to which all servers on a state folder append. Not thread-safe. */
final class RotatingFile {
    private static final Logger LOG = LoggerFactory.getLogger(RotatingFile.class);
    private static final int OLD_FILES = 3;
    private static final long REOPEN_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Path file;
    private final long maxBytes;
    private @Nullable OutputStream output;
    private long openedAt;
    private long size;

    RotatingFile(Path file, long maxBytes) {
        this.file = file;
        this.maxBytes = maxBytes;
    }

    void append(byte[] line) {
        try {
            // Reopens the file every second, because another server may have rotated it.
            if (output == null || size > maxBytes || System.nanoTime() - openedAt > REOPEN_NANOS) {
                output = open();
            }
            output.write(line);
            size += line.length;
        } catch (IOException e) {
            LOG.warn("The audit log {} cannot be written: {}", file, e.toString());
        }
    }

    void close() {
        Optional.ofNullable(output).ifPresent(Duplex::closeQuietly);
        output = null;
    }

    /** Opens a stream, because an interrupt would close a channel, and a cancelled call must be logged too. */
    private OutputStream open() throws IOException {
        close();
        if (file.toFile().length() > maxBytes) {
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
        size = file.toFile().length();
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
