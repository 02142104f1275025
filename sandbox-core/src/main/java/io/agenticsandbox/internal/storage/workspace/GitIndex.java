package io.agenticsandbox.internal.storage.workspace;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The paths that git tracks, which no ignore rule hides. See gitformat-index(5). JGit's reader is not used because it
 * writes probe files into the folder.
 */
record GitIndex(Set<String> trackedPaths, List<String> submodules) {
    private static final int MODE_OFFSET = 24;
    private static final int SUBMODULE_MODE = 0160000;
    private static final int STAT_BYTES = 40;
    private static final int EXTENDED = 0x4000;

    /** The tracked paths come with the folders above them. */
    static GitIndex read(Path index, int hashBytes) throws IOException {
        Set<String> paths = new HashSet<>();
        List<String> submodules = new ArrayList<>();
        if (!Files.isRegularFile(index)) {
            return new GitIndex(paths, submodules);
        }
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(index));
        try {
            boolean compressed = bytes.getInt(4) == 4;
            byte[] name = {};
            for (int left = bytes.position(8).getInt(); left > 0; left--) {
                int start = bytes.position();
                if ((bytes.position(start + STAT_BYTES + hashBytes).getShort() & EXTENDED) != 0) {
                    bytes.position(bytes.position() + 2);
                }
                ByteArrayOutputStream next = new ByteArrayOutputStream();
                next.write(name, 0, compressed ? name.length - varint(bytes) : 0);
                for (byte letter = bytes.get(); letter != 0; letter = bytes.get()) {
                    next.write(letter);
                }
                if (!compressed) {
                    bytes.position(start + (bytes.position() - start + 7) / 8 * 8);
                }
                name = next.toByteArray();
                if (bytes.getInt(start + MODE_OFFSET) == SUBMODULE_MODE) {
                    submodules.add(next.toString(UTF_8));
                }
                for (String path = next.toString(UTF_8); paths.add(path) && path.contains("/"); ) {
                    path = path.substring(0, path.lastIndexOf('/'));
                }
            }
            return new GitIndex(paths, submodules);
        } catch (BufferUnderflowException | IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new IOException(index + " is damaged", e);
        }
    }

    private static int varint(ByteBuffer bytes) {
        byte part = bytes.get();
        int value = part & 0x7f;
        while (part < 0) {
            part = bytes.get();
            value = (value + 1) << 7 | (part & 0x7f);
        }
        return value;
    }
}
