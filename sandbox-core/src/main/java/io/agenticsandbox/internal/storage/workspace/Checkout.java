package io.agenticsandbox.internal.storage.workspace;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Changes;
import io.agenticsandbox.PartialApply;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.files.Entry;
import io.agenticsandbox.internal.agent.files.HostTree;
import io.agenticsandbox.internal.agent.files.TarWriter;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.schema.InvalidValueException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One sandbox's copy of the project, and the state of each file when both sides were last in sync. */
public final class Checkout {
    private static final String HOST_VERSIONS = GuestLayout.TMP + "/.host";
    private static final String REMOVE =
            "rm -f -- \"$@\" && for path; do rmdir -p -- \"${path%/*}\" 2>/dev/null || :; done";
    private static final int SHOWN_PATHS = 5;

    private static final int LARGE_PROJECT_FILES = 2000;

    /** The checksum only distinguishes a touched file from a changed one. It is not a security check. */
    record Base(Entry host, int checksum) {}

    /** What each side has changed, by path. */
    private record Drift(
            NavigableMap<String, Difference> host, NavigableMap<String, Difference> guest, Comparison comparison) {
        List<String> conflicts() {
            return guest.keySet().stream().filter(host::containsKey).toList();
        }
    }

    private final Project project;
    private final Map<String, Base> base;
    private final ReentrantLock lock = new ReentrantLock();
    private final UnchangedFolders unchanged = new UnchangedFolders();
    private final HostWatch watch;
    private @Nullable Baseline baseline;

    Checkout(Project project, Map<String, Base> base) {
        this.project = project;
        this.base = base;
        this.watch = new HostWatch(project, this::baseline);
    }

    /** Empty if the baseline is of another folder than the project. */
    public static Optional<Checkout> open(Baseline baseline, Project project) {
        if (!project.root().toString().equals(baseline.root())) {
            return Optional.empty();
        }
        Checkout checkout = new Checkout(project, new HashMap<>(baseline.files()));
        checkout.baseline = baseline;
        checkout.unchanged.remember(baseline.unchangedFolders());
        return Optional.of(checkout);
    }

    /** Returns the same baseline until a file's entry changes, so that it is stored only once. */
    public Baseline baseline() {
        lock.lock();
        try {
            if (baseline == null) {
                baseline = new Baseline(Ids.randomHex(12), project.root().toString(), base);
            }
            return baseline;
        } finally {
            lock.unlock();
        }
    }

    /** Returns a notice that the user has changed files, once per change. */
    public Optional<String> news() {
        return lock.isLocked() ? Optional.empty() : watch.news();
    }

    public Changes diff(Agent agent, List<String> paths, Consumer<String> notices) throws InterruptedException {
        return withDrift(agent, paths, false, notices, drift -> {
            List<Difference> differences = new ArrayList<>();
            for (Difference change : drift.guest().values()) {
                Difference onHost = drift.host().get(change.path());
                Entry before = onHost == null ? change.before() : onHost.after();
                differences.add(new Difference(change.path(), before, change.after()));
            }
            Patch.Side host = file -> {
                try (InputStream content =
                        Files.newInputStream(drift.comparison().hostFile(file.path()), NOFOLLOW_LINKS)) {
                    return content.readAllBytes();
                }
            };
            return Patch.of(differences, drift.conflicts(), host, new GuestTree(agent));
        });
    }

    /** Without paths, it brings in the user's commits too. */
    public Changes pull(Agent agent, List<String> paths, Consumer<String> notices) throws InterruptedException {
        return withDrift(agent, paths, true, notices, drift -> {
            List<IncomingCommits> commits =
                    paths.isEmpty() ? IncomingCommits.fetchAll(project.root(), agent, notices) : List.of();
            commits.forEach(incoming -> drift.host().keySet().removeAll(incoming.pathsLeftToGit()));
            List<String> conflicts = drift.conflicts();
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
            deleted.forEach(path -> setBase(path, null));
            send(agent, GuestLayout.WORKSPACE, incoming, drift.comparison()).forEach(this::copied);
            for (IncomingCommits one : commits) {
                notices.accept(one.finish());
            }
            if (!conflicts.isEmpty()) {
                Archives.run(agent, List.of("rm", "-rf", HOST_VERSIONS));
                send(
                        agent,
                        HOST_VERSIONS,
                        conflicts.stream()
                                .map(path -> requireNonNull(drift.host().get(path)))
                                .toList(),
                        drift.comparison());
                notices.accept(
                        "Both sides changed the files in `conflicts`, so they were left alone. The user's versions are in "
                                + HOST_VERSIONS
                                + ". To settle one, keep yours elsewhere, make the file equal to the user's, pull again, and then redo your change.");
            }
            return new Changes(incoming.stream().map(Difference::asChange).toList(), conflicts, "", Optional.empty());
        });
    }

    /** Unless it is partial, it writes all changes or none. */
    public PartialApply apply(
            Agent agent, List<String> paths, boolean isPartial, Rights rights, Consumer<String> notices)
            throws InterruptedException {
        if (!project.access().allowApply()) {
            throw new SandboxException(
                    DENIED,
                    "The server may not write to the user's folder. Show the diff, or ask the user to start it with --allow-apply.");
        }
        ChangeApplier applier = new ChangeApplier(project, new GuestTree(agent));
        try {
            if (!isPartial) {
                paths.forEach(path -> applier.requireHarmless(Difference.relative(path)));
            }
            return withDrift(agent, paths, false, notices, drift -> {
                if (!isPartial && !drift.conflicts().isEmpty()) {
                    throw new SandboxException(
                            CONFLICT,
                            "The user has also changed " + some(drift.conflicts())
                                    + ". Nothing was written. Pull first, or pass `partial`.");
                }
                return write(drift, applier, isPartial, rights);
            });
        } catch (RefusedChanges refusal) {
            throw refusal.forWholeApply();
        }
    }

    private PartialApply write(Drift drift, ChangeApplier applier, boolean isPartial, Rights rights)
            throws IOException, InterruptedException {
        Comparison comparison = drift.comparison();
        Map<String, Difference> byHostPath = new LinkedHashMap<>();
        drift.guest().values().stream()
                .filter(change -> !drift.host().containsKey(change.path()))
                .forEach(change -> byHostPath.put(comparison.names().onHost(change.path()), change));
        ApplySelection selection = new ApplySelection(byHostPath.entrySet().stream()
                .map(one -> new Difference(
                        one.getKey(), one.getValue().before(), one.getValue().after()))
                .toList());
        applier.write(
                selection,
                isPartial,
                rights,
                onHost -> isAsCopied(comparison.names().inGuest(onHost), comparison));
        List<Changes.Change> written = new ArrayList<>();
        for (Difference onHost : selection.remaining()) {
            Difference change = requireNonNull(byHostPath.get(onHost.path()));
            agree(
                    change.path(),
                    HostTree.stat(project.root(), onHost.path())
                            .map(entry -> entry.at(change.path()))
                            .orElse(null),
                    change.after(),
                    comparison);
            written.add(change.asChange());
        }
        return new PartialApply(new Changes(written, drift.conflicts(), "", Optional.empty()), selection.skipped());
    }

    public OutgoingCommits outgoingCommits(Agent agent, Optional<String> submodule) {
        return OutgoingCommits.of(project, submodule.map(Difference::relative).orElse(""), agent);
    }

    void copied(Entry entry, int checksum) {
        if (entry.kind() != Entry.Kind.FOLDER) {
            setBase(entry.path(), new Base(entry, checksum));
        }
    }

    /**
     * Returns the baseline of a new, unused copy. It saves a large project's first comparison from reading every file.
     */
    Baseline firstBaseline(Agent agent) throws InterruptedException {
        Baseline plain = baseline();
        if (base.size() < LARGE_PROJECT_FILES) {
            return plain;
        }
        GuestTree.Listing listing = new GuestTree(agent)
                .list(entry -> plain.hasFileOrFolder(entry.path()), plain::hasFileOrFolder, unchanged);
        return new Baseline(plain.id(), plain.root(), base, listing.folders());
    }

    /** Whether an entry of a child's, or of its parent's, belongs to the project. */
    Predicate<Entry> filter() throws IOException {
        return project.filter(known());
    }

    /** Whether a path is a file in the copy, or a folder above such a file. */
    Predicate<String> known() {
        return baseline()::hasFileOrFolder;
    }

    static Set<String> foldersAbove(Collection<String> paths) {
        Set<String> folders = new HashSet<>();
        for (String file : paths) {
            for (String path = UnchangedFolders.folderOf(file); !path.isEmpty() && folders.add(path); ) {
                path = UnchangedFolders.folderOf(path);
            }
        }
        return folders;
    }

    static String some(List<String> paths) {
        return paths.stream()
                        .limit(SHOWN_PATHS)
                        .map(InvalidValueException::quote)
                        .collect(Collectors.joining(", "))
                + (paths.size() > SHOWN_PATHS ? " and " + (paths.size() - SHOWN_PATHS) + " more" : "");
    }

    private interface Action<T> {
        T on(Drift drift) throws IOException, InterruptedException;
    }

    /** Only a pull needs the user's changes to files that the sandbox has not changed. */
    private <T> T withDrift(
            Agent agent, List<String> paths, boolean scansHost, Consumer<String> notices, Action<T> action)
            throws InterruptedException {
        Predicate<String> selected = Difference.selecting(paths);
        lock.lockInterruptibly();
        try {
            GuestTree guest = new GuestTree(agent);
            Comparison comparison = new Comparison(project, base, known());
            NavigableMap<String, Difference> inGuest = comparison.guestChanges(guest, unchanged);
            Drift drift = new Drift(
                    scansHost ? comparison.hostChanges() : comparison.hostChangesAt(inGuest.keySet()),
                    inGuest,
                    comparison);
            settleEqualChanges(drift, guest);
            drift.host().keySet().removeIf(selected.negate());
            drift.guest().keySet().removeIf(selected.negate());
            List<String> ignored = paths.stream()
                    .map(Difference::relative)
                    .filter(path -> !path.isEmpty() && comparison.isIgnored(path))
                    .toList();
            if (!ignored.isEmpty()) {
                notices.accept("Left out, because git or the server ignores it: " + some(ignored)
                        + ". Hand it over with read_file and `save`, or ask the user for --workspace-include.");
            }
            return action.on(drift);
        } catch (IOException e) {
            throw Project.unreadable(e);
        } finally {
            lock.unlock();
        }
    }

    private void settleEqualChanges(Drift drift, GuestTree guest) throws IOException, InterruptedException {
        for (String path : drift.conflicts()) {
            Entry onHost = requireNonNull(drift.host().get(path)).after();
            Entry inGuest = requireNonNull(drift.guest().get(path)).after();
            boolean equal = (onHost == null || inGuest == null)
                    ? (onHost == null && inGuest == null)
                    : (onHost.resembles(inGuest)
                            && (onHost.kind() == Entry.Kind.LINK
                                    || Objects.equals(
                                            guest.checksums(List.of(path)).get(path),
                                            drift.comparison().checksum(path))));
            if (equal) {
                agree(path, onHost, inGuest, drift.comparison());
                drift.host().remove(path);
                drift.guest().remove(path);
            }
        }
    }

    private void agree(String path, @Nullable Entry onHost, @Nullable Entry inGuest, Comparison comparison)
            throws IOException {
        setBase(
                path,
                onHost == null || inGuest == null
                        ? null
                        : new Base(onHost, onHost.kind() == Entry.Kind.FILE ? comparison.checksum(path) : 0));
    }

    private void setBase(String path, @Nullable Base agreed) {
        if (!Objects.equals(agreed, agreed == null ? base.remove(path) : base.put(path, agreed))) {
            unchanged.forget(path);
            baseline = null;
        }
    }

    /** Reads the content even if the time is the same: some tools put the old time back. */
    private boolean isAsCopied(Entry onHost, Comparison comparison) throws IOException {
        Base agreed = base.get(onHost.path());
        return agreed != null
                && onHost.resembles(agreed.host())
                && (onHost.kind() == Entry.Kind.LINK || comparison.checksum(onHost.path()) == agreed.checksum());
    }

    private static Map<Entry, Integer> send(Agent agent, String folder, List<Difference> changes, Comparison comparison)
            throws InterruptedException {
        Map<Entry, Integer> sums = new HashMap<>();
        List<Entry> entries =
                changes.stream().map(Difference::after).filter(Objects::nonNull).toList();
        Archives.merge(agent, folder, archive -> {
            try (TarWriter tar = new TarWriter(archive)) {
                for (Entry entry : entries) {
                    sums.put(entry, tar.add(entry, comparison.hostFile(entry.path())));
                }
            }
        });
        return sums;
    }
}
