package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;

import io.agenticsandbox.Fork;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.storage.state.SavedState;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The children of one fork. */
final class Brood implements Fork {
    private final Hold parent;
    private final SandboxOptions options;
    private final Grant grant;
    private final @Nullable SavedState origin;
    private final Caller caller;
    private final Queue<SandboxRecord> children = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean closed = new AtomicBoolean();

    /** Refuses what the parent cannot grant before any state is taken. */
    Brood(Hold parent, SandboxOptions options, Caller caller) throws InterruptedException {
        SandboxRecord record = parent.record;
        SandboxService service = parent.service;
        record.rights.require(Rights.SPAWN_CHILDREN);
        this.parent = parent;
        this.options = options;
        this.caller = caller;
        this.grant = record.grant.takenBy(caller.tenant()).handedDown().narrowedTo(options, service.offer);
        caller.requireImageOpen(grant.config(), record.config, service.images);
        this.origin = switch (options.inherit()) {
            case NONE -> null;
            case FILES -> parent.saveFiles();
            case STATE -> parent.saveState(grant.config());
        };
    }

    @Override
    public void requireRoom(List<String> names, int atOnce, boolean writesFiles) {
        if (writesFiles) {
            grant.rights().require(Rights.WRITE_FILES);
        }
        Registry registry = parent.service.registry;
        for (String name : names) {
            if (registry.named(new Registry.Key(parent.record.owner, Checks.name(name)))
                    .isPresent()) {
                throw new SandboxException(
                        CONFLICT, "A sandbox named " + name + " exists. Delete it, or choose another name.");
            }
        }
        registry.locked(() -> {
            Budget.admit(atOnce, grant.config(), parent.record, parent.service.settings.family());
            return atOnce;
        });
    }

    @Override
    public HeldSandbox spawn(Optional<String> name, Map<String, String> env) throws InterruptedException {
        if (closed.get()) {
            throw new IllegalStateException("This Fork was closed.");
        }
        SandboxOptions own =
                SandboxOptions.defaults().withEphemeral(options.isEphemeral()).withLabels(options.labels());
        SandboxRecord born = new SandboxRecord(
                parent.service,
                SandboxRecord.Birth.of(caller, parent.record, Optional.empty()),
                grant.withEnv(env),
                name.map(Checks::name).map(own::withName).orElse(own));
        Hold child = Hold.create(parent.service, born, origin);
        children.add(born);
        return new HeldSandbox(child, caller);
    }

    @Override
    public void abandon() {
        children.forEach(
                child -> parent.service.registry.delete(child, "was part of a spawn that failed or was cancelled"));
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true) && origin != null) {
            origin.release();
        }
    }
}
