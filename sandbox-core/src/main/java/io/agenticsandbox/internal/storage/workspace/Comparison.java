package io.agenticsandbox.internal.storage.workspace;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.internal.agent.files.Entry;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;

/** Finds what each side has changed since the baseline. The caller holds the checkout's lock while it lives. */
final class Comparison {
    private final Project project;
    private final Map<String, Checkout.Base> base;
    private final Predicate<String> known;
    private final Predicate<Entry> filter;
    private final HostNames names;

    Comparison(Project project, Map<String, Checkout.Base> base, Predicate<String> known) throws IOException {
        this.project = project;
        this.base = base;
        this.known = known;
        this.filter = project.filter(known);
        this.names = new HostNames(project, known);
    }

    HostNames names() {
        return names;
    }

    Path hostFile(String path) {
        return project.root().resolve(names.onHost(path));
    }

    boolean isIgnored(String path) {
        return Stream.of(Entry.Kind.FILE, Entry.Kind.FOLDER)
                        .anyMatch(kind -> !filter.test(new Entry(path, kind, 0, 0, 0, "")))
                || (!known.test(path) && Stream.of(path.split("/", -1)).anyMatch(GuestTree.LITTER::contains));
    }

    NavigableMap<String, Difference> hostChanges() throws IOException {
        return hostChangesAmong(filter, base.keySet());
    }

    /** Enters only the folders above these paths. */
    NavigableMap<String, Difference> hostChangesAt(Set<String> paths) throws IOException {
        Set<String> folders = Checkout.foldersAbove(paths);
        return hostChangesAmong(
                entry -> (paths.contains(entry.path()) || folders.contains(entry.path())) && filter.test(entry), paths);
    }

    NavigableMap<String, Difference> guestChanges(GuestTree guest, UnchangedFolders unchanged)
            throws InterruptedException {
        GuestTree.Listing listing = guest.list(filter, known, unchanged);
        Map<String, Entry> now = listing.files();
        // Timestamps are unreliable in the guest: copied files share theirs, and mv and cp -p keep them.
        Map<String, Integer> sums =
                guest.checksums(lookingAlike(now).stream().map(Entry::path).toList());
        List<String> expected = base.keySet().stream()
                .filter(path -> !listing.skipped().contains(UnchangedFolders.folderOf(path)))
                .toList();
        NavigableMap<String, Difference> changes = changes(expected, now, sums);
        unchanged.remember(listing.folders());
        changes.keySet().forEach(unchanged::forget);
        return changes;
    }

    int checksum(String path) throws IOException {
        try (CheckedInputStream content =
                new CheckedInputStream(Files.newInputStream(hostFile(path), NOFOLLOW_LINKS), new CRC32())) {
            content.transferTo(OutputStream.nullOutputStream());
            return (int) content.getChecksum().getValue();
        }
    }

    private NavigableMap<String, Difference> hostChangesAmong(Predicate<Entry> wanted, Collection<String> expected)
            throws IOException {
        Map<String, Entry> now = new HashMap<>();
        names.walk(wanted).entries().stream()
                .filter(entry -> entry.kind() != Entry.Kind.FOLDER)
                .map(names::inGuest)
                .forEach(entry -> now.put(entry.path(), entry));
        Map<String, Integer> sums = new HashMap<>();
        for (Entry entry : lookingAlike(now)) {
            if (entry.time() != requireNonNull(base.get(entry.path())).host().time()) {
                sums.put(entry.path(), checksum(entry.path()));
            }
        }
        return changes(expected, now, sums);
    }

    /** Returns the files whose content must be compared to detect a change. */
    private List<Entry> lookingAlike(Map<String, Entry> now) {
        return now.values().stream()
                .filter(entry -> {
                    Checkout.Base agreed = base.get(entry.path());
                    return agreed != null && entry.kind() == Entry.Kind.FILE && entry.resembles(agreed.host());
                })
                .toList();
    }

    private NavigableMap<String, Difference> changes(
            Collection<String> expected, Map<String, Entry> now, Map<String, Integer> sums) {
        NavigableMap<String, Difference> changes = new TreeMap<>();
        for (String path : expected) {
            Checkout.Base agreed = base.get(path);
            Entry entry = now.get(path);
            if (agreed != null
                    && (entry == null
                            || !entry.resembles(agreed.host())
                            || sums.getOrDefault(path, agreed.checksum()) != agreed.checksum())) {
                changes.put(path, new Difference(path, agreed.host(), entry));
            }
        }
        now.values().stream()
                .filter(entry -> !base.containsKey(entry.path()))
                .forEach(entry -> changes.put(entry.path(), new Difference(entry.path(), null, entry)));
        return changes;
    }
}
