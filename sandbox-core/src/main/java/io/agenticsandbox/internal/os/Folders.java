package io.agenticsandbox.internal.os;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SecureDirectoryStream;
import java.nio.file.attribute.BasicFileAttributeView;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** Creates the server's private folders, and deletes folders that a sandbox has written in. */
public final class Folders {
    private static final Duration DELETE_DEADLINE = Duration.ofMinutes(10);
    private static final int MAX_SMALL_TREE_ENTRIES = 64;

    private Folders() {}

    public static Path createPrivate(Path folder) throws IOException {
        return Files.createDirectories(
                folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }

    public static List<Path> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.sorted().toList();
        } catch (NoSuchFileException gone) {
            return List.of();
        }
    }

    /** Deletes a tree, and follows no link. A large one is left to rm, which copes with any depth. */
    public static void delete(Path tree) throws IOException, InterruptedException {
        if (!Files.exists(tree, NOFOLLOW_LINKS) || deleteIfSmall(tree)) {
            return;
        }
        String path = tree.toAbsolutePath().toString();
        if (!Programs.run(DELETE_DEADLINE, "/bin/rm", "-rf", path).succeeded()) {
            Optional<IdRange> ids = IdRange.find();
            List<String> remove = List.of("/bin/rm", "-rf", path);
            if (ids.isEmpty()) {
                // Without root, a folder that lost its permissions cannot be emptied.
                Programs.run(DELETE_DEADLINE, "/bin/chmod", "-R", "u+rwX", path);
            }
            Programs.check(
                    DELETE_DEADLINE, ids.map(range -> range.asOwner(remove)).orElse(remove), line -> {});
        }
    }

    /** For a file in a private folder that a sandbox's own user id is to read through a mount. */
    public static Path readableByAll(Path file) throws IOException {
        return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-r--r--"));
    }

    /** Shares blocks where the file system can, and writes no zeros. */
    public static void copySparse(Path file, Path copy) throws IOException, InterruptedException {
        Programs.check(
                DELETE_DEADLINE,
                List.of("cp", "--reflink=auto", "--sparse=always", file.toString(), copy.toString()),
                line -> {});
    }

    /** Deletes a small tree in-process, because starting rm would take a sixth of a short-lived sandbox's CPU time. */
    private static boolean deleteIfSmall(Path tree) {
        Path absolute = tree.toAbsolutePath();
        try (DirectoryStream<Path> parent = Files.newDirectoryStream(requireNonNull(absolute.getParent()))) {
            return parent instanceof SecureDirectoryStream<Path> secure
                    && deleteIn(
                            secure, requireNonNull(absolute.getFileName()), new AtomicInteger(MAX_SMALL_TREE_ENTRIES));
        } catch (IOException | DirectoryIteratorException leftToRm) {
            return false;
        }
    }

    private static boolean deleteIn(SecureDirectoryStream<Path> parent, Path name, AtomicInteger entriesLeft)
            throws IOException {
        if (entriesLeft.decrementAndGet() < 0) {
            return false;
        }
        if (!parent.getFileAttributeView(name, BasicFileAttributeView.class, NOFOLLOW_LINKS)
                .readAttributes()
                .isDirectory()) {
            parent.deleteFile(name);
            return true;
        }
        try (SecureDirectoryStream<Path> folder = parent.newDirectoryStream(name, NOFOLLOW_LINKS)) {
            for (Path entry : folder) {
                if (!deleteIn(folder, requireNonNull(entry.getFileName()), entriesLeft)) {
                    return false;
                }
            }
        }
        parent.deleteDirectory(name);
        return true;
    }
}
