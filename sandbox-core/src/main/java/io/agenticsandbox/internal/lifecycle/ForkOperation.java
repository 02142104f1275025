package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.admission.ServerPolicy;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.storage.state.ArchiveWriter;
import io.agenticsandbox.internal.storage.state.SavedState;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Creates the children of one fork, all from the same saved state. */
public final class ForkOperation {
    private final SandboxFactory factory;
    private final Registry registry;
    private final FamilyBudget budget;
    private final SandboxController parent;
    private final SandboxOptions options;
    private final Grant grant;
    private final @Nullable SavedState origin;
    private final Caller caller;
    private final Queue<SandboxController> children = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean isClosed = new AtomicBoolean();

    /** Checks that the parent can grant the options, and only then saves the state. */
    public ForkOperation(
            Lifecycle lifecycle, ServerPolicy policy, SandboxHandle handle, SandboxOptions options, Caller caller)
            throws InterruptedException {
        this.factory = lifecycle.factory();
        this.registry = lifecycle.registry();
        this.budget = new FamilyBudget(policy.settings().family());
        this.parent = handle.sandbox();
        this.options = options;
        this.caller = caller;
        parent.rights().require(Rights.SPAWN_CHILDREN);
        this.grant = parent.grant().takenBy(caller.tenant()).handedDown().narrowedTo(options, policy);
        caller.requireImageOpen(grant.config(), parent.config(), policy.images());
        this.origin = switch (options.inherit()) {
            case NONE -> null;
            case FILES -> handle.saveFiles(ArchiveWriter.Content.FILES);
            case STATE -> handle.saveState(grant.config());
        };
    }

    public void requireRoom(List<String> names, int atOnce, boolean writesFiles) {
        if (writesFiles) {
            grant.rights().require(Rights.WRITE_FILES);
        }
        for (String name : names) {
            if (registry.named(new ScopedName(parent.spec().owner(), Checks.name(name)))
                    .isPresent()) {
                throw new SandboxException(
                        CONFLICT, "A sandbox named " + name + " exists. Delete it, or choose another name.");
            }
        }
        budget.admit(atOnce, grant.config(), parent);
    }

    public SandboxHandle spawn(Optional<String> name, Map<String, String> env) throws InterruptedException {
        if (isClosed.get()) {
            throw new IllegalStateException("This Fork was closed.");
        }
        SandboxOptions own =
                SandboxOptions.defaults().withEphemeral(options.isEphemeral()).withLabels(options.labels());
        SandboxController child = factory.build(
                caller,
                parent,
                grant.withEnv(env),
                name.map(Checks::name).map(own::withName).orElse(own),
                null,
                origin != null);
        try {
            SandboxHandle handle = factory.addAndStart(child, origin);
            children.add(child);
            return handle;
        } catch (SandboxException e) {
            // The error is the same whether the parent ended before the child's start or during it.
            throw parent.status()
                    .deletionReason()
                    .map(reason ->
                            new SandboxException(NOT_FOUND, "The parent sandbox " + reason + ". Use another.", e))
                    .orElse(e);
        }
    }

    public void abandon() {
        children.forEach(child -> child.delete(Actor.SERVER, "was part of a spawn that failed or was cancelled"));
    }

    public void leaveNotice(String notice) {
        parent.pendingNotices.add(notice);
    }

    public void close() {
        if (isClosed.compareAndSet(false, true) && origin != null) {
            origin.release();
        }
    }
}
