package io.agenticsandbox.internal.agent.files;

import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.schema.Quantities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Lists a folder of the host's, following no link below it. */
public final class HostTree {
    public static final int MAX_ENTRIES = 500_000;

    private static final int SHOWN_FOLDERS = 5;

    private final Path root;
    private final Predicate<Entry> wanted;
    private final List<Entry> entries = new ArrayList<>();
    private final List<String> leftOut = new ArrayList<>();
    private long bytes;

    private HostTree(Path root, Predicate<Entry> wanted) {
        this.root = root;
        this.wanted = wanted;
    }

    /** Stops early in a tree that is far over any limit. An unwanted folder is not entered. */
    public static HostTree walk(Path root, Predicate<Entry> wanted) throws IOException {
        HostTree tree = new HostTree(root, wanted);
        tree.visit("");
        return tree;
    }

    public static Optional<Entry> stat(Path root, String path) throws IOException {
        Path file = root.resolve(path);
        try {
            PosixFileAttributes facts = Files.readAttributes(file, PosixFileAttributes.class, NOFOLLOW_LINKS);
            int mode = 0;
            Set<PosixFilePermission> granted = facts.permissions();
            for (PosixFilePermission permission : PosixFilePermission.values()) {
                mode = mode << 1 | (granted.contains(permission) ? 1 : 0);
            }
            Entry.Kind kind = facts.isSymbolicLink()
                    ? Entry.Kind.LINK
                    : facts.isDirectory() ? Entry.Kind.FOLDER : Entry.Kind.FILE;
            String target =
                    facts.isSymbolicLink() ? Files.readSymbolicLink(file).toString() : "";
            return facts.isOther()
                    ? Optional.empty()
                    : Optional.of(new Entry(
                            path,
                            kind,
                            mode,
                            facts.size(),
                            facts.lastModifiedTime().to(TimeUnit.NANOSECONDS),
                            target));
        } catch (NoSuchFileException gone) {
            return Optional.empty();
        }
    }

    /** Each folder comes before what it holds. */
    public List<Entry> entries() {
        return entries;
    }

    /** Special files, and what cannot be read or named. */
    public List<String> leftOut() {
        return leftOut;
    }

    public long bytes() {
        return bytes;
    }

    /** Returns a tree with these entries added, so that they are measured together. */
    public HostTree with(Collection<Entry> more) {
        HostTree both = new HostTree(root, wanted);
        both.entries.addAll(entries);
        both.entries.addAll(more);
        both.bytes = bytes
                + more.stream()
                        .filter(entry -> entry.kind() == Entry.Kind.FILE)
                        .mapToLong(Entry::size)
                        .sum();
        return both;
    }

    /** Refuses a tree over the limit, and names its biggest folders. */
    public HostTree within(long maxBytes, String remedy) {
        if (bytes <= maxBytes && entries.size() <= MAX_ENTRIES) {
            return this;
        }
        Map<String, Long> sizes = entries.stream()
                .filter(entry -> entry.kind() == Entry.Kind.FILE)
                .collect(Collectors.groupingBy(
                        entry -> entry.path().replaceFirst("(?s)/.*", "/"), Collectors.summingLong(Entry::size)));
        String biggest = sizes.entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .limit(SHOWN_FOLDERS)
                .map(folder -> folder.getKey() + " (" + Quantities.formatSize(folder.getValue()) + ")")
                .collect(Collectors.joining(", "));
        throw new SandboxException(
                TOO_LARGE,
                root + " holds more than "
                        + (bytes > maxBytes ? Quantities.formatSize(maxBytes) : MAX_ENTRIES + " files")
                        + ". The biggest parts are " + biggest + ". " + remedy);
    }

    private void visit(String folder) throws IOException {
        for (Path child : Folders.list(root.resolve(folder))) {
            String path = Entry.join(folder, String.valueOf(child.getFileName()));
            if (entries.size() > MAX_ENTRIES) {
                return;
            }
            Optional<Entry> entry = path.contains("\uFFFD") ? Optional.empty() : stat(root, path);
            if (entry.isPresent() && !wanted.test(entry.get())) {
                continue;
            }
            if (entry.isEmpty() || (entry.get().kind() != Entry.Kind.LINK && !Files.isReadable(child))) {
                leftOut.add(path);
                continue;
            }
            entries.add(entry.get());
            if (entry.get().kind() == Entry.Kind.FOLDER) {
                visit(path);
            } else {
                bytes += entry.get().size();
            }
        }
    }
}
