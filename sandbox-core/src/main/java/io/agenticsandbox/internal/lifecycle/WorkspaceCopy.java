package io.agenticsandbox.internal.lifecycle;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.lifecycle.model.LifecycleEvent;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import io.agenticsandbox.internal.storage.workspace.Checkout;
import io.agenticsandbox.internal.storage.workspace.Project;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A sandbox's copy of the user's project. The status names the copy's baseline, which is loaded on first use. A server
 * without --workspace keeps the baseline and passes it on, for a later server that has the flag.
 */
public final class WorkspaceCopy {
    private static final Logger LOG = LoggerFactory.getLogger(WorkspaceCopy.class);

    private final SandboxController sandbox;
    private final @Nullable Project project;
    private final SandboxStore store;

    /** Keeps an older baseline from being committed after a newer one. */
    private final ReentrantLock saving = new ReentrantLock();

    private final AtomicReference<@Nullable Loaded> loaded = new AtomicReference<>();

    private record Loaded(Optional<Baseline> baseline, Optional<Checkout> checkout) {}

    WorkspaceCopy(SandboxController sandbox, @Nullable Project project, SandboxStore store) {
        this.sandbox = sandbox;
        this.project = project;
        this.store = store;
    }

    /** Empty unless the sandbox has a copy of this server's project. */
    public Optional<Checkout> checkout() {
        return project == null ? Optional.empty() : load().checkout();
    }

    /**
     * Stores the baseline after a pull or an apply. The files are already copied, so a failure is only logged: the
     * next comparison finds them equal on both sides.
     */
    public void saveBaseline() {
        saving.lock();
        try {
            checkout()
                    .map(Checkout::baseline)
                    .ifPresent(baseline ->
                            sandbox.apply(new LifecycleEvent.BaselineChanged(baseline.id()), baseline, () -> {}));
        } catch (SandboxException e) {
            LOG.warn("The baseline of {} could not be stored: {}", sandbox.id(), e.getMessage());
        } finally {
            saving.unlock();
        }
    }

    /** Returns the baseline to store with a saved state. */
    @Nullable
    Baseline baseline() {
        Loaded current = load();
        return current.checkout().map(Checkout::baseline).or(current::baseline).orElse(null);
    }

    /** Replaces the baseline when the sandbox gets a new disk. */
    void replace(@Nullable Baseline baseline) {
        loaded.set(open(Optional.ofNullable(baseline)));
    }

    private Loaded load() {
        if (loaded.get() == null) {
            loaded.compareAndSet(
                    null, open(Optional.ofNullable(sandbox.status().baseline()).flatMap(store::baseline)));
        }
        return requireNonNull(loaded.get());
    }

    private Loaded open(Optional<Baseline> baseline) {
        return new Loaded(
                baseline,
                Optional.ofNullable(project).flatMap(own -> baseline.flatMap(one -> Checkout.open(one, own))));
    }
}
