package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.Transitions;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.os.HostFaults;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.storage.state.ArchiveState;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.internal.storage.state.VmSnapshotState;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Owns the files of the saved states that one sandbox's status names, and the state of its last throwaway copy. */
final class SavedStates {
    /** Limits reuse of a state, because a process that a call left running can change files unnoticed. */
    private static final Duration MAX_REUSE_TIME = Duration.ofSeconds(5);

    private final SandboxController sandbox;
    private final Environment env;
    private final SandboxStore store;

    /** Open states by storage name. An earlier server's states are opened on first use. */
    private final Map<String, SavedState> opened = new ConcurrentHashMap<>();

    private @Nullable SavedState recent;
    private Instant recentAt = Instant.MIN;

    SavedStates(SandboxController sandbox, Environment env, SandboxStore store) {
        this.sandbox = sandbox;
        this.env = env;
        this.store = store;
    }

    /**
     * Syncs a state's files, and runs the commit that adds it to the status. The caller still releases its reference.
     */
    void keep(SavedState saved, Consumer<SandboxStatus.StateRef> commit) {
        try {
            if (sandbox.spec().durable()) {
                Threads.finish(() -> saved.sync(env.provider()));
            }
        } catch (IOException e) {
            throw HostFaults.of("The state could not be stored", e, "Ask the operator to check the disk.");
        }
        Baseline baseline = saved.baseline();
        SandboxStatus.StateRef ref = new SandboxStatus.StateRef(
                saved.storage(),
                saved instanceof VmSnapshotState,
                List.copyOf(saved.losses()),
                baseline == null ? null : baseline.id());
        opened.put(ref.storage(), saved.share());
        try {
            commit.accept(ref);
        } catch (RuntimeException e) {
            release(ref);
            throw e;
        }
    }

    /** Returns a new reference to a checkpoint's state, which the caller releases. */
    SavedState shareCheckpoint(String name) {
        return sandbox.locked(() ->
                share(Transitions.requireCheckpoint(sandbox.status(), name).state()));
    }

    /**
     * Returns a new reference, which the caller releases. The commit lock prevents a concurrent deletion of the state.
     */
    SavedState share(SandboxStatus.StateRef ref) {
        return sandbox.locked(() -> {
            Transitions.requireExists(sandbox.status());
            SavedState saved = opened.get(ref.storage());
            if (saved == null) {
                saved = open(
                        ref,
                        Optional.ofNullable(ref.baseline())
                                .flatMap(store::baseline)
                                .orElse(null));
                opened.put(ref.storage(), saved);
            }
            return saved.share();
        });
    }

    /** Releases a state that the status no longer names. Its files are deleted once no copy is starting from it. */
    void release(SandboxStatus.StateRef ref) {
        SavedState saved = opened.remove(ref.storage());
        (saved == null ? open(ref, null) : saved).release();
    }

    synchronized Optional<SavedState> shareRecent() {
        return Optional.ofNullable(recent)
                .filter(saved -> env.scheduler().instant().isBefore(recentAt.plus(MAX_REUSE_TIME)))
                .map(SavedState::share);
    }

    /** The caller holds the machine lock, so a teardown comes after this. */
    synchronized void rememberRecent(SavedState saved) {
        forgetRecent();
        recent = saved.share();
        recentAt = env.scheduler().instant();
    }

    synchronized void forgetRecent() {
        if (recent != null) {
            recent.release();
            recent = null;
        }
    }

    private SavedState open(SandboxStatus.StateRef ref, @Nullable Baseline baseline) {
        return ref.snapshot()
                ? new VmSnapshotState(ref.storage(), env.provider(), sandbox.config(), baseline)
                : new ArchiveState(env.provider().folder().stored(ref.storage()), ref.losses(), baseline);
    }
}
