package io.agenticsandbox.internal.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Programs;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;

/** Unpacks an image's archive for use as a read-only root. */
final class RootFolder {
    // Owners and set-id bits are dropped: nothing in the cache may give anyone rights on the host.
    private static final String UNPACK = "umask 022; exec tar -x --no-same-owner --no-same-permissions --anchored"
            + " --exclude=./dev/* --exclude=dev/* --exclude=./etc/*shadow* --exclude=etc/*shadow* -f \"$0\" -C \"$1\"";

    // Java cannot name files outside ASCII unless its locale happens to be UTF-8, so programs handle the names.
    private static final String LINK_AND_LIST = "cp -al \"$0\" \"$1\" && find \"$1\" -printf '%y%P\\0' >\"$2\"";
    private static final String REMOVE_LISTED = "cd \"$0\" && xargs -0r rm -rf -- <\"$1\"";

    private RootFolder() {}

    static void unpack(Path archive, Path folder, Consumer<String> progress) throws IOException, InterruptedException {
        progress.accept("Unpacking the image");
        Path partial = folder.resolveSibling("partial");
        Folders.delete(partial);
        Files.createDirectory(partial);
        finish(archive, partial, folder, progress);
    }

    /** Makes hard links to the base's files, without those that a layer removes or replaces, and adds the layer's. */
    static void derive(Path base, Path removed, Path archive, Path folder) throws IOException, InterruptedException {
        Path partial = folder.resolveSibling("partial");
        Path list = folder.resolveSibling("partial.list");
        Folders.delete(partial);
        inShell(LINK_AND_LIST, base, partial, list);
        Files.writeString(list, inTheWay(list, removed, archive));
        inShell(REMOVE_LISTED, partial, list);
        Files.delete(list);
        finish(archive, partial, folder, line -> {});
    }

    /** Only paths that find reached, so none leads through a link. No link is then left where the layer writes. */
    private static String inTheWay(Path listing, Path removed, Path archive) throws IOException {
        Map<String, Boolean> isFolder = new HashMap<>();
        Stream.of(new String(Files.readAllBytes(listing), UTF_8).split("\0"))
                .forEach(entry -> isFolder.put(entry.substring(1), entry.startsWith("d")));
        StringBuilder paths = new StringBuilder();
        try (Stream<String> lines = Files.lines(removed)) {
            lines.filter(isFolder::containsKey)
                    .forEach(path -> paths.append(path).append('\0'));
        }
        try (TarArchiveInputStream tar =
                new TarArchiveInputStream(new BufferedInputStream(Files.newInputStream(archive)), UTF_8.name())) {
            for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
                String path = entry.getName().replaceFirst("/\\z", "");
                Boolean wasFolder = isFolder.get(path);
                if (wasFolder != null && !(wasFolder && entry.isDirectory())) {
                    paths.append(path).append('\0');
                }
            }
        }
        return paths.toString();
    }

    private static void inShell(String script, Path... arguments) throws IOException, InterruptedException {
        Programs.check(
                ImageBuild.MAX_STEP_TIME,
                Stream.concat(
                                Stream.of("/bin/sh", "-c", script),
                                Stream.of(arguments)
                                        .map(path -> path.toAbsolutePath().toString()))
                        .toList(),
                line -> {});
    }

    private static void finish(Path archive, Path partial, Path folder, Consumer<String> progress)
            throws IOException, InterruptedException {
        Programs.check(
                ImageBuild.MAX_STEP_TIME,
                List.of("/bin/sh", "-fc", UNPACK, archive.toString(), partial.toString()),
                progress);
        Files.setPosixFilePermissions(partial, PosixFilePermissions.fromString("rwxr-xr-x"));
        if (Files.isDirectory(partial.resolve("etc"), NOFOLLOW_LINKS)) {
            // Without it, names are asked of 127.0.0.1, where the agent answers.
            Files.deleteIfExists(partial.resolve("etc/resolv.conf"));
            Path hosts = partial.resolve("etc/hosts");
            Files.deleteIfExists(hosts);
            Files.writeString(hosts, GuestLayout.HOSTS_FILE);
            Files.setPosixFilePermissions(hosts, PosixFilePermissions.fromString("rw-r--r--"));
        }
        Files.move(partial, folder);
    }
}
