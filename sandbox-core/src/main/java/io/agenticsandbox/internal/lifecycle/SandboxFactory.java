package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.VolumeMount;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.lifecycle.model.LifecycleEvent;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.policy.IntegrationChoices;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.policy.StoredTenant;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.storage.state.SavedState;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns a caller's request into a sandbox: checks it, builds its spec and commits its row. */
public final class SandboxFactory {
    private static final int MAX_KEY_LENGTH = 255;

    private final Environment env;
    private final Settings settings;
    private final SandboxStore store;
    private final Registry registry;
    private final Quotas quotas;
    private final VolumeCatalog volumes;
    private final MachineStarter starter;
    private final SandboxController.Observer observer;

    SandboxFactory(
            Environment env,
            SandboxStore store,
            Registry registry,
            Quotas quotas,
            VolumeCatalog volumes,
            MachineStarter starter,
            SandboxController.Observer observer) {
        this.env = env;
        this.settings = env.settings();
        this.store = store;
        this.registry = registry;
        this.quotas = quotas;
        this.volumes = volumes;
        this.starter = starter;
        this.observer = observer;
    }

    /** Returns the maximum grant for a new sandbox of this caller. */
    public Grant ceiling(Caller caller) {
        SandboxController parent = caller.insideOf();
        if (parent == null) {
            return Grant.of(caller.tenant(), env.policy());
        }
        parent.rights().require(Rights.SPAWN_CHILDREN);
        return parent.grant().handedDown();
    }

    /** Returns the maximum grant for a copy of this sandbox. */
    public Grant ceilingOfCopy(Caller caller, SandboxController source) {
        ceiling(caller);
        Grant grant = source.grant().takenBy(caller.tenant());
        return caller.insideOf() == null ? grant.withoutWritableVolumes() : grant.handedDown();
    }

    /** Builds a sandbox that a call creates implicitly. The name is empty for the default sandbox of a namespace. */
    public SandboxController implicit(Caller caller, SandboxOptions options) throws InterruptedException {
        return build(caller, caller.insideOf(), withVolumes(caller, ceiling(caller), options), options, null, false);
    }

    /** Builds a sandbox that the caller requested explicitly. The sandbox does not exist until it is added. */
    public SandboxController requested(
            Caller caller, Grant above, SandboxOptions wanted, SandboxSpec.@Nullable Request request)
            throws InterruptedException {
        if (request != null && request.key() != null && request.key().length() > MAX_KEY_LENGTH) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "The idempotency key may have " + MAX_KEY_LENGTH + " characters.");
        }
        Grant grant = above.narrowedTo(wanted, env.policy());
        caller.requireImageOpen(grant.config(), above.config(), env.policy().images());
        env.provider().resolve(grant.config());
        if (wanted.runtime().isPresent()) {
            grant = grant.withConfig(on(wanted.runtime().get(), grant.config()));
        }
        SandboxController sandbox = build(
                caller,
                caller.insideOf(),
                withVolumes(caller, grant, wanted),
                wanted,
                request,
                wanted.origin().isPresent());
        sandbox.ports().check(wanted.ingressPorts());
        return sandbox;
    }

    /** Builds a sandbox's controller. Reads only the options that are not already part of the grant. */
    public SandboxController build(
            Caller caller,
            @Nullable SandboxController parent,
            Grant grant,
            SandboxOptions options,
            SandboxSpec.@Nullable Request request,
            boolean isCopy)
            throws InterruptedException {
        String id = Checks.ID_PREFIX + Ids.randomHex(16);
        String name = options.name().orElse(null);
        boolean ephemeral = options.isEphemeral();
        boolean madeInside = caller.insideOf() != null;
        boolean preserve =
                !ephemeral && options.preserve().orElse(settings.preserve() && name != null && parent == null);
        boolean lasts = preserve || (settings.durable() && !ephemeral && (name != null || request != null));
        boolean durable = lasts && (parent == null || parent.spec().durable());
        // Also stops code inside a sandbox from making that sandbox permanent by creating a preserved child.
        if (preserve
                && (!durable || (madeInside && parent != null && !parent.spec().preserve()))) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "A child ends with its parent, so it can be preserved only if that is. Leave out on_exit.");
        }
        BucketFolders.check(Objects.requireNonNullElse(
                grant.integrations(), settings.network().integrations()));
        RuntimeKind runtime =
                requireNonNull(env.provider().resolve(grant.config()).runtime());
        MachineConfig config = env.provider().pin(grant.config());
        if (!isCopy) {
            env.provider().expectTake(config);
        }
        Instant now = env.scheduler().instant();
        SandboxSpec spec = new SandboxSpec(
                id,
                now,
                StoredTenant.of(grant.tenant()),
                (parent == null ? caller.owner() : parent.spec().owner()).namespace(),
                name,
                parent == null ? null : parent.id(),
                parent == null ? id : parent.spec().family(),
                madeInside,
                isCopy,
                request,
                ephemeral,
                preserve,
                durable,
                options.ingressPorts(),
                runtime,
                config.image(),
                config.imageVersion(),
                config.vcpu(),
                config.memoryBytes(),
                config.diskBytes(),
                config.gpu(),
                config.volumes().stream()
                        .map(one -> new SandboxSpec.Volume(
                                one.name(), one.storage(), one.path(), one.sizeBytes(), one.readOnly()))
                        .toList(),
                grant.env(),
                grant.rights().levels(),
                grant.isNarrowed(),
                Optional.ofNullable(grant.integrations())
                        .map(own ->
                                own.stream().map(IntegrationChoices.Stored::of).toList())
                        .orElse(null),
                options.account().orElse(parent == null ? null : parent.spec().account()),
                ephemeral
                        ? null
                        : options.startCommand()
                                .orElse(parent == null ? settings.startCommand().orElse(null) : null));
        SandboxStatus status =
                SandboxStatus.initial(now, options.labels(), options.timeout().orElse(null), grant.idleTimeout());
        return new SandboxController(spec, status, grant.withConfig(config), parent, env, store, observer);
    }

    /** Commits a new sandbox and takes a hold on it. Returns false if its name is in use on this server. */
    public boolean tryAdd(SandboxController sandbox) {
        if (registry.isDraining()) {
            throw new SandboxException(
                    NOT_READY,
                    "The server is draining, and makes no new sandbox. Use one that exists, or call again later.");
        }
        return sandbox.locked(() -> {
            SandboxController parent = sandbox.parent();
            if (parent != null) {
                parent.status().deletionReason().ifPresent(reason -> {
                    throw new SandboxException(NOT_FOUND, "The parent sandbox " + reason + ". Use another.");
                });
                new FamilyBudget(settings.family()).admit(1, sandbox.config(), parent);
            }
            if (quotas.admit(sandbox, () -> registry.reserve(List.of(sandbox))).isPresent()) {
                return false;
            }
            sandbox.hold();
            try {
                sandbox.apply(new LifecycleEvent.Create());
                return true;
            } finally {
                if (!sandbox.isCommitted()) {
                    registry.unreserve(sandbox);
                    sandbox.activity.release();
                }
            }
        });
    }

    public SandboxController add(SandboxController sandbox) {
        if (!tryAdd(sandbox)) {
            throw SandboxStore.nameTaken(sandbox.spec().name());
        }
        return sandbox;
    }

    /** Adds a new sandbox and starts it, from a saved state if there is one. A failure leaves nothing. */
    public SandboxHandle addAndStart(SandboxController sandbox, @Nullable SavedState origin)
            throws InterruptedException {
        starter.prepare(sandbox);
        // Locks before adding, so that a caller who finds the sandbox by name cannot start it without its origin.
        sandbox.machine.lock.lock();
        try {
            SandboxHandle handle = new SandboxHandle(env, starter, add(sandbox));
            try {
                handle.start(origin);
                return handle;
            } catch (InterruptedException | RuntimeException e) {
                try (handle) {
                    sandbox.delete(Actor.SERVER, "could not be started");
                } catch (SandboxException notDeleted) {
                    e.addSuppressed(notDeleted);
                }
                throw e;
            }
        } finally {
            sandbox.machine.lock.unlock();
        }
    }

    private Grant withVolumes(Caller caller, Grant grant, SandboxOptions options) {
        boolean getsDefaults = caller.insideOf() == null
                && caller.tenant().isOperator()
                && options.origin().isEmpty();
        List<VolumeMount> mounts = options.volumes().orElse(getsDefaults ? settings.volumes() : List.of());
        return mounts.isEmpty() ? grant : grant.withConfig(volumes.attach(grant.config(), mounts, caller));
    }

    /** Selects a runtime, which must isolate at least as well as the server's runtime. */
    private MachineConfig on(RuntimeKind wanted, MachineConfig config) throws InterruptedException {
        RuntimeKind own = requireNonNull(env.provider().resolve(config).runtime());
        if (wanted == own) {
            return config;
        }
        if (settings.runtime().isPresent() || wanted.isolation().compareTo(own.isolation()) < 0) {
            throw new SandboxException(
                    DENIED,
                    "This server runs sandboxes on " + own.label() + " (--runtime). Leave out the runtime "
                            + wanted.label() + ", or give a preference.");
        }
        return env.provider().resolve(config.on(wanted));
    }
}
