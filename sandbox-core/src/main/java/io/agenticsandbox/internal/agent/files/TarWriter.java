package io.agenticsandbox.internal.agent.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.zip.CRC32;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Writes the host's files as a tar archive, with times in whole seconds. */
public final class TarWriter implements Closeable {
    private static final int BLOCK_BYTES = 256 << 10;

    private record Written(String path, int checksum) {}

    private final Map<Object, Written> hardLinks = new HashMap<>();
    private final TarArchiveOutputStream tar;
    private final byte[] buffer = new byte[BLOCK_BYTES];

    private final String prefix;
    private final int owner;

    public TarWriter(OutputStream archive) {
        this(archive, "", 0);
    }

    /** The prefix comes before each entry's path. The owner is each entry's user and group. */
    public TarWriter(OutputStream archive, String prefix, int owner) {
        this.prefix = prefix;
        this.owner = owner;
        tar = new TarArchiveOutputStream(archive, UTF_8.name());
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_STAR);
    }

    private static long timeOfCopy(Entry entry) {
        return TimeUnit.SECONDS.toNanos(TimeUnit.NANOSECONDS.toSeconds(Math.max(0, entry.time())));
    }

    /** Gives the CRC-32 of a file's content. A file that shrinks meanwhile is a failure. */
    public int add(Entry entry, Path source) throws IOException {
        if (entry.kind() != Entry.Kind.FILE) {
            return add(entry, InputStream.nullInputStream(), 0);
        }
        Map<String, Object> facts = Files.readAttributes(source, "unix:nlink,fileKey", NOFOLLOW_LINKS);
        Object inode = Objects.equals(facts.get("nlink"), 1) ? null : facts.get("fileKey");
        Written first = inode == null ? null : hardLinks.get(inode);
        if (first != null) {
            TarArchiveEntry link = new TarArchiveEntry(prefix + entry.path(), TarConstants.LF_LINK);
            link.setLinkName(prefix + first.path());
            tar.putArchiveEntry(link);
            tar.closeArchiveEntry();
            return first.checksum();
        }
        try (InputStream content = Files.newInputStream(source, NOFOLLOW_LINKS)) {
            int checksum = add(entry, content, entry.size());
            if (inode != null) {
                hardLinks.put(inode, new Written(entry.path(), checksum));
            }
            return checksum;
        }
    }

    public int add(Entry entry, InputStream content, long size) throws IOException {
        TarArchiveEntry header = switch (entry.kind()) {
            case FILE -> new TarArchiveEntry(prefix + entry.path(), TarConstants.LF_NORMAL);
            case FOLDER -> new TarArchiveEntry(prefix + entry.path() + "/", TarConstants.LF_DIR);
            case LINK -> new TarArchiveEntry(prefix + entry.path(), TarConstants.LF_SYMLINK);
        };
        header.setLinkName(entry.target());
        header.setMode(entry.kind() == Entry.Kind.FOLDER ? entry.mode() | 0700 : entry.mode());
        header.setSize(size);
        header.setIds(owner, owner);
        header.setModTime(FileTime.from(timeOfCopy(entry), TimeUnit.NANOSECONDS));
        tar.putArchiveEntry(header);
        CRC32 sum = new CRC32();
        for (long left = size; left > 0; ) {
            int count = content.read(buffer, 0, (int) Math.min(left, buffer.length));
            if (count < 0) {
                throw new EOFException(entry.path() + " changed while it was copied");
            }
            sum.update(buffer, 0, count);
            tar.write(buffer, 0, count);
            left -= count;
        }
        tar.closeArchiveEntry();
        return (int) sum.getValue();
    }

    /** Ends the archive, and leaves its stream open. */
    @Override
    public void close() throws IOException {
        tar.finish();
    }
}
