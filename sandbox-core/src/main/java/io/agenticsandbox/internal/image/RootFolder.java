package io.agenticsandbox.internal.image;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.system.Folders;
import io.agenticsandbox.internal.system.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.function.Consumer;

/** Unpacks an image's archive for use as a read-only root. */
final class RootFolder {
    // Owners and set-id bits are dropped: nothing in the cache may give anyone rights on the host.
    private static final String UNPACK = "umask 022; exec tar -x --no-same-owner --no-same-permissions --anchored"
            + " --exclude=./dev/* --exclude=dev/* --exclude=./etc/*shadow* --exclude=etc/*shadow* -f \"$0\" -C \"$1\"";

    private RootFolder() {}

    static void unpack(Path archive, Path folder, Consumer<String> progress) throws IOException, InterruptedException {
        progress.accept("Unpacking the image");
        Path partial = folder.resolveSibling("partial");
        Folders.delete(partial);
        Files.createDirectory(partial);
        Programs.check(
                ImageBuild.LONGEST_STEP,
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
