package io.agenticsandbox.internal.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.IdRange;
import io.agenticsandbox.internal.os.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Unpacks an image for use as a sandbox's root.
 *
 * @param ids if present, owners and modes are kept. Otherwise the server's user owns every file, and no file grants a
 *     privilege.
 */
record RootFolder(Optional<IdRange> ids) {
    private static final String UNPACK = "umask 022; exec tar -x --delay-directory-restore -f \"$0\" -C \"$1\" ";
    // Java cannot name files outside ASCII unless its locale happens to be UTF-8, so programs handle the names.
    private static final String LINK_AND_LIST = "cp -al \"$0\" \"$1\" && find \"$1\" -printf '%y%P\\0' >\"$2\"";
    private static final String REMOVE_LISTED = "cd \"$0\" && xargs -0r rm -rf -- <\"$1\"";

    void unpack(RootArchive content, Path folder) throws IOException, InterruptedException {
        Path partial = folder.resolveSibling("partial");
        Folders.delete(partial);
        Files.setPosixFilePermissions(Files.createDirectory(partial), PosixFilePermissions.fromString("rwxr-xr-x"));
        finish(content, partial, folder);
    }

    /** Makes hard links to the base's files, without those that a layer removes or replaces, and adds the layer's. */
    void derive(Path base, Path removed, Path archive, Path folder) throws IOException, InterruptedException {
        Path partial = folder.resolveSibling("partial");
        Path list = folder.resolveSibling("partial.list");
        Folders.delete(partial);
        RootArchive layer = new RootArchive(Long.MAX_VALUE).add(archive);
        inShell(LINK_AND_LIST, base, partial, list);
        Files.writeString(list, inTheWay(list, removed, layer));
        inShell(REMOVE_LISTED, partial, list);
        Files.delete(list);
        finish(layer, partial, folder);
    }

    /**
     * Lists the paths to remove before the layer is unpacked. Uses only paths that find reached, so none leads through
     * a link. Afterwards no link remains where the layer writes.
     */
    private static String inTheWay(Path listing, Path removed, RootArchive layer) throws IOException {
        Map<String, Boolean> isFolder = new HashMap<>();
        Stream.of(new String(Files.readAllBytes(listing), UTF_8).split("\0"))
                .forEach(entry -> isFolder.put(entry.substring(1), entry.startsWith("d")));
        StringBuilder paths = new StringBuilder();
        try (Stream<String> lines = Files.lines(removed)) {
            lines.filter(isFolder::containsKey)
                    .forEach(path -> paths.append(path).append('\0'));
        }
        layer.listing().forEach((path, access) -> {
            Boolean wasFolder = isFolder.get(path);
            if (wasFolder != null && !(wasFolder && (access.mode() & 0170000) == 0040000)) {
                paths.append(path).append('\0');
            }
        });
        return paths.toString();
    }

    private void finish(RootArchive content, Path partial, Path folder) throws IOException, InterruptedException {
        Path archive = folder.resolveSibling("partial-unpacked.tar");
        try {
            content.write(archive, this::onHost);
            inShell(
                    UNPACK
                            + (ids.isPresent()
                                    ? "-p --same-owner --numeric-owner"
                                    : "--no-same-owner --no-same-permissions"),
                    archive,
                    partial);
        } finally {
            Files.deleteIfExists(archive);
        }
        Files.move(partial, folder);
    }

    private RootArchive.Access onHost(RootArchive.Access access, boolean isFolder) {
        // An ordinary user must be able to read and to delete what is unpacked as that user.
        return ids.map(range ->
                        new RootArchive.Access(range.hostId(access.uid()), range.hostId(access.gid()), access.mode()))
                .orElseGet(() -> new RootArchive.Access(0, 0, (access.mode() & 0755) | (isFolder ? 0700 : 0400)));
    }

    private void inShell(String script, Path... arguments) throws IOException, InterruptedException {
        List<String> command = Stream.concat(
                        Stream.of("/bin/sh", "-c", script),
                        Stream.of(arguments).map(path -> path.toAbsolutePath().toString()))
                .toList();
        Programs.check(
                ImageBuild.MAX_STEP_TIME,
                ids.map(range -> range.asOwner(command)).orElse(command),
                line -> {});
    }
}
