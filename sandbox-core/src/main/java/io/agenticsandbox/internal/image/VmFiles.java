package io.agenticsandbox.internal.image;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The forms of an image that VMs boot from. */
public final class VmFiles {
    private static final long BLOCK = 4096;
    private static final long SPARE_BLOCKS = 8192;

    /** The usual modes, which unpacking keeps. */
    private static final Set<Integer> UNPACKED_MODES = Set.of(0100644, 0100755, 0040755, 0120777);

    private VmFiles() {}

    /** A file system for reading only, with a folder's content. */
    public static void makeDisk(Path folder, Path disk, Consumer<String> progress)
            throws IOException, InterruptedException {
        makeDisk(folder, Map.of(), disk, progress);
    }

    /** mke2fs takes owners and modes from a folder, where an ordinary user cannot set them. So they are set afterwards. */
    static void makeRootDisk(RootArchive content, Path disk, Consumer<String> progress)
            throws IOException, InterruptedException {
        Path folder = disk.resolveSibling("partial-root");
        Folders.delete(folder);
        try {
            new RootFolder(Optional.empty()).unpack(content, folder);
            makeDisk(folder, content.listing(), disk, progress);
        } finally {
            Folders.delete(folder);
        }
    }

    private static void makeDisk(
            Path folder, Map<String, RootArchive.Access> listing, Path disk, Consumer<String> progress)
            throws IOException, InterruptedException {
        progress.accept("Writing " + disk);
        long files = 0;
        long blocks = 0;
        try (Stream<Path> tree = Files.walk(folder)) {
            for (Iterator<Path> paths = tree.iterator(); paths.hasNext(); files++) {
                blocks += Files.readAttributes(paths.next(), BasicFileAttributes.class, NOFOLLOW_LINKS)
                                        .size()
                                / BLOCK
                        + 2;
            }
        }
        Path partial = disk.resolveSibling(disk.getFileName() + ".partial");
        Files.deleteIfExists(partial);
        List<String> command = List.of(
                Programs.require("mke2fs", "e2fsprogs"),
                "-q",
                "-t",
                "ext4",
                "-O",
                "^has_journal",
                "-m",
                "0",
                "-b",
                Long.toString(BLOCK),
                "-N",
                Long.toString(files + 1000),
                "-d",
                folder.toString(),
                partial.toString(),
                Long.toString(blocks + blocks / 20 + SPARE_BLOCKS));
        Programs.check(ImageBuild.MAX_STEP_TIME, command, progress);
        Path script = Files.write(disk.resolveSibling("partial.debugfs"), commandsFor(listing));
        Programs.check(
                ImageBuild.MAX_STEP_TIME,
                List.of("debugfs", "-w", "-f", script.toString(), partial.toString()),
                line -> {});
        Files.delete(script);
        Files.move(Folders.readableByAll(partial), disk);
    }

    /** A name with a control character could begin another command, so such a file keeps the owner that it has. */
    private static List<String> commandsFor(Map<String, RootArchive.Access> listing) {
        List<String> commands = new ArrayList<>(List.of("rmdir /lost+found"));
        boolean isRoot = Platform.isRoot();
        listing.forEach((path, access) -> {
            if (path.chars().noneMatch(Character::isISOControl)) {
                String setField = "set_inode_field \"/" + path.replace("\"", "\"\"") + "\" ";
                if (!isRoot || access.uid() != 0 || access.gid() != 0) {
                    commands.addAll(List.of(setField + "uid " + access.uid(), setField + "gid " + access.gid()));
                }
                if (!UNPACKED_MODES.contains(access.mode())) {
                    commands.add(setField + "mode 0" + Integer.toOctalString(access.mode()));
                }
            }
        });
        return commands;
    }

    static void extractKit(Path archive, Path kit) throws IOException, InterruptedException {
        Path partial = kit.resolveSibling("partial");
        Folders.delete(partial);
        Files.createDirectory(partial);
        Programs.check(
                ImageBuild.MAX_STEP_TIME,
                List.of(
                        "tar",
                        "-x",
                        "--no-same-owner",
                        "--no-anchored",
                        "-f",
                        archive.toString(),
                        "-C",
                        partial.toString(),
                        "kit/vmlinux",
                        "kit/initramfs.cpio"),
                line -> {});
        Folders.readableByAll(partial.resolve("kit/vmlinux"));
        Files.move(partial.resolve("kit"), kit);
        Files.delete(partial);
    }
}
