package io.agenticsandbox.internal.agent.files;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.ServerFolder;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The folders that every sandbox sees read-only. Each is shared if it can be, and otherwise copied once. */
public final class Mounts {
    /** Top-level folders that an image has empty, and that are therefore replaced. */
    public static final Set<String> VACANT = Set.of("mnt", "media", "srv");

    private static final int MAX_COUNT = 8;
    private static final Pattern TARGET = Pattern.compile(
            "/workspace/\\w[\\w.-]*|/(?!(bin|boot|dev|etc|home|lib\\w*|opt|proc|root|run|sbin|sys|tmp|usr|var|workspace)(/|$))\\w[\\w.-]*(/\\w[\\w.-]*)*");

    /**
     * One folder as sandboxes get it.
     *
     * @param source readable by any user, and without sockets, through which a read-only mount would let a sandbox talk
     * @param stamp changes with the folder's content
     */
    public record Mount(String target, Path source, Path original, String stamp) {}

    private Mounts() {}

    /** Whether something may be mounted there. No folder above it is one that a sandbox can replace with a link. */
    public static boolean isFree(String target) {
        return target.length() <= 200 && TARGET.matcher(target).matches();
    }

    public static void check(Map<String, Path> mounts) {
        if (mounts.size() > MAX_COUNT) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "There may be " + MAX_COUNT + " mounts at most. Mount a folder that holds several.");
        }
        mounts.forEach((target, source) -> {
            if (!isFree(target) || mounts.keySet().stream().anyMatch(other -> target.startsWith(other + "/"))) {
                throw new SandboxException(
                        INVALID_ARGUMENT,
                        "--mount cannot use " + quote(target)
                                + ". Take a path of its own, such as /data, /mnt/data or /workspace/data.");
            }
            if (!Files.isDirectory(source)) {
                throw new SandboxException(INVALID_ARGUMENT, "--mount needs a folder, and " + source + " is none.");
            }
        });
    }

    public static List<Mount> prepare(Map<String, Path> mounts, ServerFolder server) throws IOException {
        List<Mount> prepared = new ArrayList<>();
        for (Map.Entry<String, Path> mount : new TreeMap<>(mounts).entrySet()) {
            Path original = mount.getValue().toRealPath();
            Path state =
                    requireNonNull(requireNonNull(server.path().getParent()).getParent());
            HostTree tree = HostTree.walk(
                            original, entry -> !original.resolve(entry.path()).equals(state))
                    .within(Long.MAX_VALUE, "Mount a part of it.");
            boolean shareable = tree.leftOut().isEmpty()
                    && !state.startsWith(original)
                    && Stream.concat(HostTree.stat(original, "").stream(), tree.entries().stream())
                            .allMatch(entry -> entry.mode() == withAccessForAll(entry));
            Path source =
                    shareable ? original : copy(original, tree, server.path().resolve("mount-" + Ids.randomHex(4)));
            prepared.add(new Mount(
                    mount.getKey(),
                    source,
                    original,
                    Ids.fingerprint(tree.entries().toString())));
        }
        return prepared;
    }

    /** Writes it as an archive, for a machine that cannot share it. */
    public static Path pack(Mount mount, Path archive) throws IOException {
        try (OutputStream file = new BufferedOutputStream(Files.newOutputStream(archive));
                TarWriter tar = new TarWriter(file)) {
            for (Entry entry : HostTree.walk(mount.source(), any -> true).entries()) {
                tar.add(entry, mount.source().resolve(entry.path()));
            }
        }
        return archive;
    }

    private static int withAccessForAll(Entry entry) {
        return entry.mode() | (entry.kind() == Entry.Kind.FOLDER || entry.isExecutable() ? 0005 : 0004);
    }

    private static Path copy(Path original, HostTree tree, Path copy) throws IOException {
        Files.setAttribute(Files.createDirectory(copy), "unix:mode", 0755);
        for (Entry entry : tree.entries()) {
            Path target = Files.copy(original.resolve(entry.path()), copy.resolve(entry.path()), NOFOLLOW_LINKS);
            if (entry.kind() != Entry.Kind.LINK) {
                Files.setAttribute(
                        target, "unix:mode", entry.kind() == Entry.Kind.FOLDER || entry.isExecutable() ? 0755 : 0644);
            }
        }
        return copy;
    }
}
