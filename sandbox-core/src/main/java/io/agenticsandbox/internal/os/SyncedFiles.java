package io.agenticsandbox.internal.os;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Writes that survive a power failure. */
public final class SyncedFiles {
    private SyncedFiles() {}

    /** Flushes a file's content, or a folder's entries. */
    public static void sync(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }

    /** Replaces a file atomically, by way of NAME.new. The caller must be the file's only writer. */
    public static void replace(Path file, byte[] content) throws IOException {
        Path temporary = file.resolveSibling(file.getFileName() + ".new");
        try {
            sync(Files.write(temporary, content));
            Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(temporary);
        }
        sync(requireNonNull(file.getParent()));
    }
}
