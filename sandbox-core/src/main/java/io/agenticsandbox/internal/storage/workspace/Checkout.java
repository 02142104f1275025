package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Changes;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.agent.files.HostTree;
import io.agenticsandbox.internal.agent.files.TarWriter;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.schema.InvalidValueException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import org.jspecify.annotations.Nullable;

/** One sandbox's copy of the project, and how each file was when both sides last agreed on it. */
public final class Checkout {
    private static final String HOST_VERSIONS = GuestLayout.TMP + "/.host";
    private static final String REMOVE =
            "rm -f -- \"$@\" && for path; do rmdir -p -- \"${path%/*}\" 2>/dev/null || :; done";
    private static final int SHOWN_PATHS = 5;

    /** Looking for the user's edits may take this share of the time between calls. */
    private static final int SCAN_SHARE = 20;

    private static final Duration UNNOTICEABLE = Duration.ofMillis(20);

    /** The checksum only tells a touched file from a changed one. Nothing is trusted for matching it. */
    record Base(Entry host, int checksum) {}

    /** What each side has changed, by path. */
    private record Drift(NavigableMap<String, Difference> host, NavigableMap<String, Difference> guest) {}

    private final Project project;
    private final Map<String, Base> base;
    private final ReentrantLock lock = new ReentrantLock();
    private long nextScan = System.nanoTime();
    private List<Difference> announced = List.of();
    private @Nullable Baseline baseline;

    Checkout(Project project, Map<String, Base> base) {
        this.project = project;
        this.base = base;
    }

    /** Empty if the baseline is of another folder than the project. */
    public static Optional<Checkout> open(Baseline baseline, Project project) {
        if (!project.root().toString().equals(baseline.root())) {
            return Optional.empty();
        }
        Checkout checkout = new Checkout(project, new HashMap<>(baseline.files()));
        checkout.baseline = baseline;
        return Optional.of(checkout);
    }

    /** Returns the same baseline until a file's entry changes, so that it is stored only once. */
    public Baseline baseline() {
        lock.lock();
        try {
            if (baseline == null || !baseline.files().equals(base)) {
                baseline = new Baseline(Ids.randomHex(12), project.root().toString(), base);
            }
            return baseline;
        } finally {
            lock.unlock();
        }
    }

    /** Says once that the user has changed something. */
    public Optional<String> news() {
        if (!lock.tryLock()) {
            return Optional.empty();
        }
        try {
            long start = System.nanoTime();
            if (start < nextScan) {
                return Optional.empty();
            }
            List<Difference> changed = List.copyOf(hostChanges().values());
            long took = System.nanoTime() - start;
            nextScan = took < UNNOTICEABLE.toNanos() ? start : start + SCAN_SHARE * took;
            boolean isNew = !announced.containsAll(changed);
            announced = changed;
            return isNew
                    ? Optional.of("The user has changed "
                            + some(changed.stream().map(Difference::path).toList())
                            + " since the copy. Call changes with action pull.")
                    : Optional.empty();
        } catch (IOException | SandboxException busy) {
            return Optional.empty();
        } finally {
            lock.unlock();
        }
    }

    public Changes diff(Agent agent, List<String> paths) throws InterruptedException {
        return withDrift(agent, paths, drift -> {
            List<Difference> differences = new ArrayList<>();
            for (Difference change : drift.guest().values()) {
                Difference onHost = drift.host().get(change.path());
                Entry before = onHost == null ? change.before() : onHost.after();
                differences.add(new Difference(change.path(), before, change.after()));
            }
            Patch.Side host = file -> {
                try (InputStream content = Files.newInputStream(project.root().resolve(file.path()), NOFOLLOW_LINKS)) {
                    return content.readAllBytes();
                }
            };
            return Patch.of(differences, conflicts(drift), host, new GuestTree(agent));
        });
    }

    public Changes pull(Agent agent, List<String> paths, Consumer<String> notices) throws InterruptedException {
        return withDrift(agent, paths, drift -> {
            List<String> conflicts = conflicts(drift);
            List<Difference> incoming = drift.host().values().stream()
                    .filter(change -> !drift.guest().containsKey(change.path()))
                    .toList();
            List<String> deleted = incoming.stream()
                    .filter(change -> change.after() == null)
                    .map(Difference::path)
                    .toList();
            for (int start = 0; start < deleted.size(); start += 100) {
                Archives.run(
                        agent,
                        Stream.concat(
                                        Stream.of("sh", "-c", REMOVE, "sh"),
                                        deleted.stream().skip(start).limit(100))
                                .toList());
            }
            deleted.forEach(base::remove);
            send(agent, GuestLayout.WORKSPACE, incoming).forEach(this::copied);
            if (!conflicts.isEmpty()) {
                Archives.run(agent, List.of("rm", "-rf", HOST_VERSIONS));
                send(
                        agent,
                        HOST_VERSIONS,
                        conflicts.stream()
                                .map(path -> requireNonNull(drift.host().get(path)))
                                .toList());
                notices.accept(
                        "Both sides changed the files in `conflicts`, so they were left alone. The user's versions are in "
                                + HOST_VERSIONS
                                + ". To settle one, keep yours elsewhere, make the file equal to the user's, pull again, and then redo your change.");
            }
            return new Changes(incoming.stream().map(Difference::asChange).toList(), conflicts, "", Optional.empty());
        });
    }

    public Changes apply(Agent agent, List<String> paths) throws InterruptedException {
        if (!project.access().allowApply()) {
            throw new SandboxException(
                    DENIED,
                    "The server may not write to the user's folder. Show the diff, or ask the user to start it with --allow-apply.");
        }
        ChangeApplier applier = new ChangeApplier(project, new GuestTree(agent));
        paths.forEach(path -> applier.requireHarmless(Difference.relative(path)));
        return withDrift(agent, paths, drift -> {
            if (!conflicts(drift).isEmpty()) {
                throw new SandboxException(
                        CONFLICT,
                        "The user has also changed " + some(conflicts(drift)) + ". Nothing was written. Pull first.");
            }
            List<Difference> outgoing = List.copyOf(drift.guest().values());
            applier.carryOut(outgoing, this::isAsCopied);
            for (Difference change : outgoing) {
                agree(
                        change.path(),
                        HostTree.stat(project.root(), change.path()).orElse(null),
                        change.after());
            }
            return new Changes(outgoing.stream().map(Difference::asChange).toList(), List.of(), "", Optional.empty());
        });
    }

    void copied(Entry entry, int checksum) {
        if (entry.kind() != Entry.Kind.FOLDER) {
            base.put(entry.path(), new Base(entry, checksum));
        }
    }

    /** Whether an entry of a child's, or of its parent's, belongs to the project. */
    Predicate<Entry> filter() throws IOException {
        return project.filter(known());
    }

    /** The paths of the copy, and the folders above them. */
    Set<String> known() {
        Set<String> known = new HashSet<>();
        for (String file : baseline().files().keySet()) {
            for (String path = file; known.add(path) && path.contains("/"); ) {
                path = path.substring(0, path.lastIndexOf('/'));
            }
        }
        return known;
    }

    static String some(List<String> paths) {
        return paths.stream()
                        .limit(SHOWN_PATHS)
                        .map(InvalidValueException::quote)
                        .collect(Collectors.joining(", "))
                + (paths.size() > SHOWN_PATHS ? " and " + (paths.size() - SHOWN_PATHS) + " more" : "");
    }

    private interface Action {
        Changes on(Drift drift) throws IOException, InterruptedException;
    }

    private Changes withDrift(Agent agent, List<String> paths, Action action) throws InterruptedException {
        Predicate<String> selected = Difference.selecting(paths);
        lock.lockInterruptibly();
        try {
            GuestTree guest = new GuestTree(agent);
            Drift drift = new Drift(hostChanges(), guestChanges(guest));
            settleEqualChanges(drift, guest);
            drift.host().keySet().removeIf(selected.negate());
            drift.guest().keySet().removeIf(selected.negate());
            return action.on(drift);
        } catch (IOException e) {
            throw Project.unreadable(e);
        } finally {
            lock.unlock();
        }
    }

    private NavigableMap<String, Difference> hostChanges() throws IOException {
        Map<String, Entry> now = new HashMap<>();
        HostTree.walk(project.root(), filter()).entries().stream()
                .filter(entry -> entry.kind() != Entry.Kind.FOLDER)
                .forEach(entry -> now.put(entry.path(), entry));
        Map<String, Integer> sums = new HashMap<>();
        for (Entry entry : lookingAlike(now)) {
            if (entry.time() != requireNonNull(base.get(entry.path())).host().time()) {
                sums.put(entry.path(), checksum(entry.path()));
            }
        }
        return changes(now, sums);
    }

    private NavigableMap<String, Difference> guestChanges(GuestTree guest) throws IOException, InterruptedException {
        Map<String, Entry> now = guest.list(filter(), known());
        // Times tell nothing there: the copies share theirs, and mv and cp -p keep them.
        return changes(
                now, guest.checksums(lookingAlike(now).stream().map(Entry::path).toList()));
    }

    /** The files of which only the content can tell whether they changed. */
    private List<Entry> lookingAlike(Map<String, Entry> now) {
        return now.values().stream()
                .filter(entry -> {
                    Base agreed = base.get(entry.path());
                    return agreed != null && entry.kind() == Entry.Kind.FILE && entry.resembles(agreed.host());
                })
                .toList();
    }

    private NavigableMap<String, Difference> changes(Map<String, Entry> now, Map<String, Integer> sums) {
        NavigableMap<String, Difference> changes = new TreeMap<>();
        base.forEach((path, agreed) -> {
            Entry entry = now.get(path);
            if (entry == null
                    || !entry.resembles(agreed.host())
                    || sums.getOrDefault(path, agreed.checksum()) != agreed.checksum()) {
                changes.put(path, new Difference(path, agreed.host(), entry));
            }
        });
        now.values().stream()
                .filter(entry -> !base.containsKey(entry.path()))
                .forEach(entry -> changes.put(entry.path(), new Difference(entry.path(), null, entry)));
        return changes;
    }

    private void settleEqualChanges(Drift drift, GuestTree guest) throws IOException, InterruptedException {
        for (String path : conflicts(drift)) {
            Entry onHost = requireNonNull(drift.host().get(path)).after();
            Entry inGuest = requireNonNull(drift.guest().get(path)).after();
            boolean equal = (onHost == null || inGuest == null)
                    ? (onHost == null && inGuest == null)
                    : (onHost.resembles(inGuest)
                            && (onHost.kind() == Entry.Kind.LINK
                                    || Objects.equals(
                                            guest.checksums(List.of(path)).get(path), checksum(path))));
            if (equal) {
                agree(path, onHost, inGuest);
                drift.host().remove(path);
                drift.guest().remove(path);
            }
        }
    }

    private void agree(String path, @Nullable Entry onHost, @Nullable Entry inGuest) throws IOException {
        if (onHost == null || inGuest == null) {
            base.remove(path);
        } else {
            base.put(path, new Base(onHost, onHost.kind() == Entry.Kind.FILE ? checksum(path) : 0));
        }
    }

    /** Reads the content even if the time is the same: some tools put the old time back. */
    private boolean isAsCopied(Entry onHost) throws IOException {
        Base agreed = base.get(onHost.path());
        return agreed != null
                && onHost.resembles(agreed.host())
                && (onHost.kind() == Entry.Kind.LINK || checksum(onHost.path()) == agreed.checksum());
    }

    private Map<Entry, Integer> send(Agent agent, String folder, List<Difference> changes) throws InterruptedException {
        Map<Entry, Integer> sums = new HashMap<>();
        List<Entry> entries =
                changes.stream().map(Difference::after).filter(Objects::nonNull).toList();
        Archives.merge(agent, folder, archive -> {
            try (TarWriter tar = new TarWriter(archive)) {
                for (Entry entry : entries) {
                    sums.put(entry, tar.add(entry, project.root().resolve(entry.path())));
                }
            }
        });
        return sums;
    }

    private int checksum(String path) throws IOException {
        try (CheckedInputStream content = new CheckedInputStream(
                Files.newInputStream(project.root().resolve(path), NOFOLLOW_LINKS), new CRC32())) {
            content.transferTo(OutputStream.nullOutputStream());
            return (int) content.getChecksum().getValue();
        }
    }

    private static List<String> conflicts(Drift drift) {
        return drift.guest().keySet().stream().filter(drift.host()::containsKey).toList();
    }
}
