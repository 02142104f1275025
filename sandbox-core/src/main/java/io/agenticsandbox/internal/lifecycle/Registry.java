package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.NOT_READY;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import java.time.Duration;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds this server's sandboxes by id and by name. Stored sandboxes appear only after {@link Recovery} loads them. */
public final class Registry {
    private static final int MAX_ENDINGS = 4096;

    private record Removal(SandboxController sandbox, CompletableFuture<Void> done) {}

    private final Map<String, SandboxController> byId = new ConcurrentHashMap<>();
    private final Map<ScopedName, SandboxController> byName = new ConcurrentHashMap<>();
    private final LinkedHashMap<ScopedName, String> endings = new LinkedHashMap<>();
    private final Set<Removal> removals = ConcurrentHashMap.newKeySet();
    private volatile boolean isDraining;
    private volatile boolean isClosed;

    public Optional<SandboxController> withId(String id) {
        return committed(() -> byId.get(id));
    }

    public Optional<SandboxController> named(ScopedName name) {
        return committed(() -> byName.get(name));
    }

    /** Returns the sandboxes in no particular order. */
    public Stream<SandboxController> all() {
        return reserved().filter(SandboxController::isCommitted);
    }

    /** Returns why the last sandbox with this name or id ended, as text that completes "The sandbox …". */
    public synchronized Optional<String> endingOf(ScopedName name) {
        return Optional.ofNullable(endings.get(name));
    }

    /** The calls that are running in all sandboxes. */
    public int calls() {
        return all().mapToInt(sandbox -> sandbox.activity.callers()).sum();
    }

    public void setDraining(boolean value) {
        isDraining = value;
    }

    public boolean isDraining() {
        return isDraining;
    }

    /** Throws during shutdown, so that the server does not wrongly answer that a sandbox does not exist. */
    void requireOpen() {
        if (isClosed) {
            throw shuttingDown();
        }
    }

    static SandboxException shuttingDown() {
        return new SandboxException(NOT_READY, "The server is shutting down. Connect again.");
    }

    /** Returns the sandboxes, including those whose first commit is in progress. */
    Stream<SandboxController> reserved() {
        return byId.values().stream();
    }

    /** Like {@link #withId}, but never waits for a commit. */
    Optional<SandboxController> peek(String id) {
        return Optional.ofNullable(byId.get(id)).filter(SandboxController::isCommitted);
    }

    /**
     * Reserves the ids and names of one family's sandboxes, all or none. The caller holds their commit lock until it
     * has committed them or called {@link #unreserve}.
     *
     * @return the first sandbox whose id or name is taken
     */
    synchronized Optional<SandboxController> reserve(List<SandboxController> sandboxes) {
        requireOpen();
        for (SandboxController sandbox : sandboxes) {
            ScopedName name = sandbox.spec().scopedName();
            if (byId.containsKey(sandbox.id()) || (name != null && byName.containsKey(name))) {
                return Optional.of(sandbox);
            }
        }
        for (SandboxController sandbox : sandboxes) {
            byId.put(sandbox.id(), sandbox);
            Optional.ofNullable(sandbox.spec().scopedName()).ifPresent(name -> byName.put(name, sandbox));
        }
        return Optional.empty();
    }

    synchronized void unreserve(SandboxController sandbox) {
        byId.remove(sandbox.id(), sandbox);
        Optional.ofNullable(sandbox.spec().scopedName()).ifPresent(name -> byName.remove(name, sandbox));
    }

    /** Frees a deleted sandbox's name, and remembers why it ended. */
    synchronized void forget(SandboxController sandbox, String ending) {
        ScopedName name = sandbox.spec().scopedName();
        remember(new ScopedName(sandbox.spec().owner(), sandbox.id()), ending);
        if (name != null && sandbox.status().hasStarted()) {
            remember(name, ending);
        }
        unreserve(sandbox);
    }

    /** Ends a sandbox's machine in the background, so that the caller does not wait. */
    void removeInBackground(SandboxController sandbox, Runnable steps) {
        Removal removal = new Removal(sandbox, new CompletableFuture<>());
        removals.add(removal);
        Thread.startVirtualThread(() -> {
            try {
                steps.run();
            } finally {
                removals.remove(removal);
                removal.done().complete(null);
            }
        });
    }

    /** Waits for the removals of the sandboxes that match. */
    void awaitRemovals(Predicate<SandboxController> wanted, Duration timeout) throws InterruptedException {
        CompletableFuture<?>[] matching = removals.stream()
                .filter(removal -> wanted.test(removal.sandbox()))
                .map(Removal::done)
                .toArray(CompletableFuture<?>[]::new);
        try {
            CompletableFuture.allOf(matching).get(timeout.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException | TimeoutException stillThere) {
            // The caller will find the resource still in use, and report that.
        }
    }

    void awaitRemovals() {
        while (!removals.isEmpty()) {
            removals.forEach(removal -> removal.done().join());
        }
    }

    /** Refuses all later lookups and additions. Returns every sandbox, children before their parents. */
    List<SandboxController> close() {
        synchronized (this) {
            isClosed = true;
        }
        reserved().forEach(SandboxController::awaitCommit);
        return all().sorted(
                        Comparator.comparingLong(sandbox -> -sandbox.lineage().count()))
                .toList();
    }

    /** Waits for a sandbox's first commit, because that may fail. */
    private Optional<SandboxController> committed(Supplier<@Nullable SandboxController> lookup) {
        SandboxController found = lookup.get();
        while (found != null && !found.isCommitted()) {
            found.awaitCommit();
            found = lookup.get();
        }
        requireOpen();
        return Optional.ofNullable(found);
    }

    private void remember(ScopedName name, String ending) {
        endings.putLast(name, ending);
        if (endings.size() > MAX_ENDINGS) {
            endings.pollFirstEntry();
        }
    }
}
