package io.agenticsandbox.internal.image;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The forms of an image that VMs boot from. */
public final class VmFiles {
    private static final long BLOCK = 4096;
    private static final long SPARE_BLOCKS = 8192;

    private VmFiles() {}

    /** A file system for reading only, with a folder's content. */
    public static void makeDisk(Path folder, Path disk, Consumer<String> progress)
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
        Programs.check(
                ImageBuild.MAX_STEP_TIME,
                List.of("debugfs", "-w", "-R", "rmdir /lost+found", partial.toString()),
                line -> {});
        Files.move(Folders.readableByAll(partial), disk);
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
