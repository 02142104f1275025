package io.agenticsandbox.internal.image;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/**
 * Turns the changes that a hostile guest reports into a layer that is safe to unpack.
 *
 * <p>The guest sends a line of JSON for each entry, and after a file's line its bytes. So the host parses no foreign
 * tar. Entries must come depth first and sorted, each after its folder: no path can then appear twice, or lead through
 * a link of the layer's. Devices and hard links cannot be expressed.
 */
public final class LayerWriter implements AutoCloseable {
    /** Every sandbox gets these from its runtime, whatever its image holds. */
    public static final List<String> LEFT_OUT = List.of(
            GuestLayout.TOOLS, "/dev", "/etc/hostname", "/etc/hosts", "/etc/resolv.conf", "/proc", "/sys", "/tmp");

    /** An image may have content below these paths, but the paths themselves must be folders. */
    private static final Set<String> MOUNT_POINTS = Set.of("/etc", "/home", GuestLayout.HOME, GuestLayout.WORKSPACE);

    private static final int MAX_ID = 65535;
    private static final int MAX_ENTRIES = 1_000_000;
    private static final int MAX_HEADER_LENGTH = 16 << 10;
    private static final int MAX_PATH_LENGTH = 1024;
    private static final int MAX_NAME_LENGTH = 255;
    private static final int MAX_BYTES_OF_REMOVALS = 16 << 20;
    private static final long BYTES_AN_ENTRY = 4096;
    private static final long LATEST_TIME = (1L << 33) - 1;

    /** A folder whose entries are arriving, with the name of the latest. */
    private record Level(String path, String latest) {}

    private final Path folder;
    private final long maxBytes;
    private final TarArchiveOutputStream tar;
    private final ByteArrayOutputStream header = new ByteArrayOutputStream();
    private final ByteArrayOutputStream removed = new ByteArrayOutputStream();
    private final OutputStream file;
    private final Deque<Level> levels = new ArrayDeque<>(List.of(new Level("", "")));
    private long bytes;
    private long awaited;
    private int entries;

    public LayerWriter(Path folder, long maxBytes) throws IOException {
        this.folder = folder;
        this.maxBytes = maxBytes;
        this.file = new BufferedOutputStream(Files.newOutputStream(folder.resolve(Layer.ARCHIVE)), 256 << 10);
        this.tar = new TarArchiveOutputStream(file, UTF_8.name());
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_STAR);
    }

    public static boolean isLeftOut(String path) {
        return LEFT_OUT.stream().anyMatch(place -> (path + "/").startsWith(place + "/"));
    }

    /** Takes the stream in pieces of any size. */
    public void write(byte[] piece) throws IOException {
        for (int at = 0; at < piece.length; ) {
            if (awaited > 0) {
                int count = (int) Math.min(awaited, piece.length - at);
                tar.write(piece, at, count);
                at += count;
                awaited -= count;
                if (awaited == 0) {
                    tar.closeArchiveEntry();
                }
            } else if (piece[at++] == '\n') {
                add(takeHeader());
            } else if (header.size() < MAX_HEADER_LENGTH) {
                header.write(piece[at - 1]);
            } else {
                throw refusal("an entry's description is too long");
            }
        }
    }

    /** Gives the layer's size. */
    public long finish() throws IOException {
        if (awaited > 0 || header.size() > 0) {
            throw refusal("its last entry is cut short");
        }
        tar.close();
        Files.write(folder.resolve(Layer.REMOVED), removed.toByteArray());
        return Files.size(folder.resolve(Layer.ARCHIVE));
    }

    @Override
    public void close() throws IOException {
        file.close();
    }

    private JsonObject takeHeader() {
        try {
            return JsonObject.of(Json.parse(header.toByteArray()));
        } catch (IOException | RuntimeException e) {
            throw refusal("an entry's description is not JSON");
        } finally {
            header.reset();
        }
    }

    private void add(JsonObject entry) throws IOException {
        String path = entry.text("path");
        String kind = entry.text("kind");
        long size = kind.equals("file") ? entry.integer("size").orElse(-1L) : 0;
        place(path);
        count(size);
        String name = path.substring(1);
        int mode = entry.integer("mode").orElse(0L).intValue() & 07777;
        if (MOUNT_POINTS.contains(path) && !kind.equals("folder")) {
            throw refusal("an image cannot hold the path " + quote(path) + " as anything but a folder");
        }
        switch (kind) {
            case "removed" -> removed.writeBytes((name + "\n").getBytes(UTF_8));
            case "file" -> put(new TarArchiveEntry(name, TarConstants.LF_NORMAL), mode, size, entry);
            case "folder" -> {
                levels.push(new Level(path, ""));
                put(new TarArchiveEntry(name + "/", TarConstants.LF_DIR), mode, 0, entry);
            }
            case "link" -> {
                if (!isPlain(entry.text("target"), MAX_PATH_LENGTH)) {
                    throw refusal("the link " + quote(path) + " has an unusable target");
                }
                TarArchiveEntry link = new TarArchiveEntry(name, TarConstants.LF_SYMLINK);
                link.setLinkName(entry.text("target"));
                put(link, 0777, 0, entry);
            }
            default -> throw refusal(quote(path) + " is no file, folder or link");
        }
    }

    private void put(TarArchiveEntry entry, int mode, long size, JsonObject given) throws IOException {
        entry.setMode(mode);
        entry.setUserId(Math.clamp(given.integer("uid").orElse(0L), 0, MAX_ID));
        entry.setGroupId(Math.clamp(given.integer("gid").orElse(0L), 0, MAX_ID));
        entry.setSize(size);
        // Python's compiled modules are valid only beside a source with the same time.
        entry.setModTime(FileTime.from(Math.clamp(given.integer("time").orElse(0L), 0, LATEST_TIME), TimeUnit.SECONDS));
        tar.putArchiveEntry(entry);
        awaited = size;
        if (size == 0) {
            tar.closeArchiveEntry();
        }
    }

    private void place(String path) {
        String name = path.substring(path.lastIndexOf('/') + 1);
        // Docker treats a name that begins with .wh. as a whiteout, which deletes a file.
        if (!path.startsWith("/")
                || !isPlain(path, MAX_PATH_LENGTH)
                || !isPlain(name, MAX_NAME_LENGTH)
                || name.equals(".")
                || name.equals("..")
                || name.startsWith(".wh.")
                || isLeftOut(path)) {
            throw refusal("an image cannot hold the path " + quote(path));
        }
        String parent = path.substring(0, path.lastIndexOf('/'));
        while (!levels.isEmpty() && !levels.getFirst().path().equals(parent)) {
            levels.pop();
        }
        if (levels.isEmpty()
                || Arrays.compareUnsigned(levels.pop().latest().getBytes(UTF_8), name.getBytes(UTF_8)) >= 0) {
            throw refusal(quote(path) + " is out of order, or in no folder");
        }
        levels.push(new Level(parent, name));
    }

    private void count(long size) {
        if (size < 0) {
            throw refusal("a file has no size");
        }
        if (size > maxBytes - bytes - BYTES_AN_ENTRY) {
            throw new SandboxException(
                    TOO_LARGE,
                    "The steps added more than " + Quantities.formatSize(maxBytes)
                            + ". Install less, or ask the operator to raise --max-disk.");
        }
        bytes += size + BYTES_AN_ENTRY;
        if (++entries > MAX_ENTRIES || removed.size() > MAX_BYTES_OF_REMOVALS) {
            throw new SandboxException(TOO_LARGE, "The steps changed too many files. Install less.");
        }
    }

    /** Half a surrogate pair would be written as a question mark, and so could stand for another name. */
    private static boolean isPlain(String text, int maxBytes) {
        return !text.isEmpty()
                && text.getBytes(UTF_8).length <= maxBytes
                && text.codePoints().noneMatch(point -> point < ' ' || Character.getType(point) == Character.SURROGATE);
    }

    private static SandboxException refusal(String reason) {
        return new SandboxException(INVALID_ARGUMENT, "The result of the steps was refused: " + reason + ".");
    }
}
