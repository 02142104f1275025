package io.agenticsandbox.internal.image;

import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.schema.Quantities;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Merges layers, which may be hostile, into one archive that is safe to unpack: it names each path once, and no path leads
 * through a link. Devices, pipes and extended attributes are left out. The layers are read twice, first for their names.
 */
final class RootArchive {
    private static final int MAX_ENTRIES = 2_000_000;
    private static final int MAX_PATH_LENGTH = 2000;
    private static final long BYTES_AN_ENTRY = 512;
    private static final String WHITEOUT = ".wh.";
    private static final String OPAQUE = ".wh..wh..opq";
    private static final int BUFFER_BYTES = 256 << 10;

    /** The owner and the permissions of an entry. */
    record Access(long uid, long gid, int mode) {}

    /** Changes them as the archive is written. */
    interface AccessRule {
        Access apply(Access access, boolean isFolder);
    }

    /** Hard links share their node. The position is that of the content in the layers, and -1 for what this class adds. */
    private record Node(byte type, Access access, FileTime time, String target, int layer, long position) {}

    private final List<Path> layers = new ArrayList<>();
    private final NavigableMap<String, Node> tree = new TreeMap<>();
    private final long maxBytes;
    private long bytes;
    private boolean addsHostsFile;

    RootArchive(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    static IOException tooLarge(long maxBytes) {
        return new IOException("it is larger than " + Quantities.formatSize(maxBytes) + " (--max-disk)");
    }

    /** A tar file, perhaps gzipped, with whiteouts as the OCI image specification has them. */
    RootArchive add(Path layer) throws IOException {
        layers.add(layer);
        try (TarArchiveInputStream tar = open(layer)) {
            long position = 0;
            for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
                if (entry.getRealSize() > maxBytes - bytes - BYTES_AN_ENTRY || tree.size() > MAX_ENTRIES) {
                    throw tooLarge(maxBytes);
                }
                bytes += entry.getRealSize() + BYTES_AN_ENTRY;
                add(entry, position++);
            }
        }
        return this;
    }

    void remove(String path) {
        tree.remove(path);
        below(path).clear();
    }

    /** Makes the mount points of every sandbox plain folders, whatever the layers have put there. */
    RootArchive withSandboxFolders(int workspaceMode) {
        for (String folder : List.of("dev", "proc", "sys", "tmp")) {
            remove(folder);
            requireFolder(folder, new Access(0, 0, folder.equals("tmp") ? 01777 : 0755));
        }
        List.of("etc", "home", GuestLayout.TOOLS.substring(1))
                .forEach(folder -> requireFolder(folder, new Access(0, 0, 0755)));
        requireFolder("workspace", new Access(GuestLayout.UID, GuestLayout.UID, workspaceMode));
        requireFolder(GuestLayout.HOME.substring(1), new Access(GuestLayout.UID, GuestLayout.UID, 0755));
        // Without resolv.conf, names are asked of 127.0.0.1, where the agent answers.
        List.of("etc/resolv.conf", "etc/hosts").forEach(this::remove);
        addsHostsFile = true;
        return this;
    }

    /** Every path with its owner and its mode, which includes the type of file. */
    Map<String, Access> listing() {
        Map<String, Access> listing = new LinkedHashMap<>();
        tree.forEach((path, node) -> {
            int type = node.type() == TarConstants.LF_DIR
                    ? 0040000
                    : node.type() == TarConstants.LF_SYMLINK ? 0120000 : 0100000;
            listing.put(
                    path,
                    new Access(
                            node.access().uid(),
                            node.access().gid(),
                            type | node.access().mode()));
        });
        if (addsHostsFile) {
            listing.put("etc/hosts", new Access(0, 0, 0100644));
        }
        return listing;
    }

    /** Folders come first, and links last. */
    void write(Path file, AccessRule rule) throws IOException {
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(
                new BufferedOutputStream(Files.newOutputStream(file), BUFFER_BYTES), UTF_8.name())) {
            tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
            tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_STAR);
            writeEmpty(tar, TarConstants.LF_DIR, rule);
            for (int layer = 0; layer < layers.size(); layer++) {
                writeFiles(tar, layer, rule);
            }
            if (addsHostsFile) {
                byte[] hosts = GuestLayout.HOSTS_FILE.getBytes(UTF_8);
                begin(tar, "etc/hosts", added(TarConstants.LF_NORMAL, new Access(0, 0, 0644)), hosts.length, rule);
                tar.write(hosts);
                tar.closeArchiveEntry();
            }
            writeEmpty(tar, TarConstants.LF_SYMLINK, rule);
        }
    }

    private void add(TarArchiveEntry entry, long position) throws IOException {
        String path = normalized(entry.getName());
        if (path.isEmpty()) {
            return;
        }
        int layer = layers.size() - 1;
        String parent = path.substring(0, path.lastIndexOf('/') + 1);
        String name = path.substring(parent.length());
        requireParents(path, layer);
        if (name.startsWith(WHITEOUT)) {
            // A whiteout hides only what lower layers have.
            String hidden = name.equals(OPAQUE) ? parent : parent + name.substring(WHITEOUT.length()) + "/";
            (hidden.isEmpty() ? tree : below(hidden.substring(0, hidden.length() - 1)))
                    .values()
                    .removeIf(node -> node.layer() < layer);
            if (!name.equals(OPAQUE)) {
                tree.computeIfPresent(
                        hidden.substring(0, hidden.length() - 1), (any, node) -> node.layer() < layer ? null : node);
            }
            return;
        }
        Node node = nodeOf(entry, path, layer, position);
        if (node == null || node.type() != TarConstants.LF_DIR || !isFolder(path)) {
            remove(path);
        }
        if (node != null) {
            tree.put(path, node);
        }
    }

    private @Nullable Node nodeOf(TarArchiveEntry entry, String path, int layer, long position) throws IOException {
        if (entry.isLink()) {
            Node original = tree.get(normalized(entry.getLinkName()));
            if (original == null || original.type() == TarConstants.LF_DIR) {
                throw new IOException("a layer has the hard link " + quote(path) + " to " + quote(entry.getLinkName())
                        + ", which is no file of the image");
            }
            return original;
        }
        if (entry.isCharacterDevice() || entry.isBlockDevice() || entry.isFIFO()) {
            return null;
        }
        byte type = entry.isSymbolicLink()
                ? TarConstants.LF_SYMLINK
                : entry.isDirectory() ? TarConstants.LF_DIR : TarConstants.LF_NORMAL;
        Access access = new Access(entry.getLongUserId(), entry.getLongGroupId(), entry.getMode() & 07777);
        return new Node(
                type,
                access,
                FileTime.from(entry.getLastModifiedTime().to(TimeUnit.SECONDS), TimeUnit.SECONDS),
                entry.isSymbolicLink() ? entry.getLinkName() : "",
                layer,
                position);
    }

    /** As in an overlay, a folder that a layer implies replaces a lower layer's file or link, and belongs to this layer. */
    private void requireParents(String path, int layer) throws IOException {
        for (int slash = path.indexOf('/'); slash > 0; slash = path.indexOf('/', slash + 1)) {
            String parent = path.substring(0, slash);
            Node node = tree.get(parent);
            if (node != null && node.type() != TarConstants.LF_DIR && node.layer() == layer) {
                throw new IOException("a layer has the path " + quote(path) + ", which leads through the link or file "
                        + quote(parent));
            }
            Node folder = node != null && node.type() == TarConstants.LF_DIR
                    ? node
                    : added(TarConstants.LF_DIR, new Access(0, 0, 0755));
            if (folder.layer() != layer) {
                tree.put(parent, new Node(folder.type(), folder.access(), folder.time(), "", layer, -1));
            }
        }
    }

    private void requireFolder(String path, Access access) {
        if (!isFolder(path)) {
            tree.put(path, added(TarConstants.LF_DIR, access));
        }
    }

    private boolean isFolder(String path) {
        Node node = tree.get(path);
        return node != null && node.type() == TarConstants.LF_DIR;
    }

    /** Returns the entries below a folder. The range ends at '0', the character after '/'. */
    private Map<String, Node> below(String folder) {
        return tree.subMap(folder + "/", folder + "0");
    }

    private void writeEmpty(TarArchiveOutputStream tar, byte type, AccessRule rule) throws IOException {
        for (Map.Entry<String, Node> entry : tree.entrySet()) {
            if (entry.getValue().type() == type) {
                begin(tar, entry.getKey() + (type == TarConstants.LF_DIR ? "/" : ""), entry.getValue(), 0, rule);
                tar.closeArchiveEntry();
            }
        }
    }

    private void writeFiles(TarArchiveOutputStream tar, int layer, AccessRule rule) throws IOException {
        Map<Long, List<String>> names = new HashMap<>();
        tree.forEach((path, node) -> {
            if (node.type() == TarConstants.LF_NORMAL && node.layer() == layer) {
                names.computeIfAbsent(node.position(), any -> new ArrayList<>()).add(path);
            }
        });
        try (TarArchiveInputStream source = open(layers.get(layer))) {
            long position = 0;
            for (TarArchiveEntry entry = source.getNextEntry(); entry != null; entry = source.getNextEntry()) {
                List<String> paths = names.getOrDefault(position++, List.of());
                for (String path : paths) {
                    Node node = requireNonNull(tree.get(path));
                    if (path.equals(paths.getFirst())) {
                        begin(tar, path, node, entry.getRealSize(), rule);
                        source.transferTo(tar);
                    } else {
                        begin(
                                tar,
                                path,
                                new Node(TarConstants.LF_LINK, node.access(), node.time(), paths.getFirst(), layer, -1),
                                0,
                                rule);
                    }
                    tar.closeArchiveEntry();
                }
            }
        }
    }

    private static void begin(TarArchiveOutputStream tar, String path, Node node, long size, AccessRule rule)
            throws IOException {
        Access access = rule.apply(node.access(), node.type() == TarConstants.LF_DIR);
        TarArchiveEntry entry = new TarArchiveEntry(path, node.type());
        entry.setUserId(access.uid());
        entry.setGroupId(access.gid());
        entry.setMode(access.mode());
        entry.setModTime(node.time());
        entry.setLinkName(node.target());
        entry.setSize(size);
        tar.putArchiveEntry(entry);
    }

    private static Node added(byte type, Access access) {
        return new Node(type, access, FileTime.from(Instant.now().truncatedTo(ChronoUnit.SECONDS)), "", -1, -1);
    }

    private static String normalized(String name) throws IOException {
        List<String> parts = Stream.of(name.split("/"))
                .filter(part -> !part.isEmpty() && !part.equals("."))
                .toList();
        if (parts.contains("..") || name.length() > MAX_PATH_LENGTH || name.contains("\0")) {
            throw new IOException("a layer has the path " + quote(name) + ", which leaves the image or is too long");
        }
        return String.join("/", parts);
    }

    private static TarArchiveInputStream open(Path layer) throws IOException {
        InputStream file = new BufferedInputStream(Files.newInputStream(layer), BUFFER_BYTES);
        file.mark(2);
        boolean isGzipped = GzipCompressorInputStream.matches(Arrays.copyOf(file.readNBytes(2), 2), 2);
        file.reset();
        return new TarArchiveInputStream(isGzipped ? new GZIPInputStream(file, BUFFER_BYTES) : file, UTF_8.name());
    }
}
