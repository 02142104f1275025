package io.agenticsandbox.server.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/**
 * Packs and unpacks folders as tar streams, for `cp`. A sandbox's archive is untrusted: only regular files and folders
 * are extracted, and nothing is overwritten.
 */
public final class FolderArchives {
    private FolderArchives() {}

    /** Writes the folder's content as tar. Links are stored as links. */
    public static void pack(Path folder, OutputStream target) throws IOException {
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(target, UTF_8.name());
                Stream<Path> tree = Files.walk(folder)) {
            tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_POSIX);
            tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_POSIX);
            for (Path path : tree.skip(1).toList()) {
                String name = folder.relativize(path).toString();
                boolean isFile = Files.isRegularFile(path, NOFOLLOW_LINKS);
                if (Files.isSymbolicLink(path)) {
                    TarArchiveEntry link = new TarArchiveEntry(name, TarConstants.LF_SYMLINK);
                    link.setLinkName(Files.readSymbolicLink(path).toString());
                    tar.putArchiveEntry(link);
                    tar.closeArchiveEntry();
                } else if (isFile || Files.isDirectory(path)) {
                    TarArchiveEntry entry = new TarArchiveEntry(isFile ? name : name + "/");
                    entry.setSize(isFile ? Files.size(path) : 0);
                    entry.setMode(Files.isExecutable(path) ? 0755 : 0644);
                    tar.putArchiveEntry(entry);
                    if (isFile) {
                        Files.copy(path, tar);
                    }
                    tar.closeArchiveEntry();
                }
            }
        }
    }

    /** Extracts the archive's single top folder into a new, empty folder. Reports each skipped entry to leftOut. */
    public static void unpack(InputStream archive, Path folder, Consumer<String> leftOut) throws IOException {
        TarArchiveInputStream tar = new TarArchiveInputStream(archive, UTF_8.name());
        for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
            Optional<Path> path = below(folder, entry.getName());
            Optional<Path> original =
                    entry.isLink() ? below(folder, entry.getLinkName()).filter(Files::isRegularFile) : Optional.empty();
            boolean isSpecial = entry.isSymbolicLink()
                    || entry.isCharacterDevice()
                    || entry.isBlockDevice()
                    || entry.isFIFO()
                    || (entry.isLink() && original.isEmpty());
            if (path.isEmpty() || isSpecial) {
                leftOut.accept(entry.getName());
            } else if (entry.isDirectory()) {
                Files.createDirectories(path.get());
            } else if (original.isPresent()) {
                Files.copy(original.get(), path.get());
            } else {
                Files.createDirectories(requireNonNull(path.get().getParent()));
                Files.copy(tar, path.get());
                if ((entry.getMode() & 0100) != 0) {
                    path.get().toFile().setExecutable(true);
                }
            }
        }
        // Reading to the end fails if the stream was truncated.
        archive.transferTo(OutputStream.nullOutputStream());
    }

    private static Optional<Path> below(Path folder, String name) {
        boolean escapes = name.startsWith("/") || name.contains("\0") || ("/" + name + "/").contains("/../");
        return escapes ? Optional.empty() : Optional.of(folder.resolve(name.replaceFirst("^[^/]*/*", "")));
    }
}
