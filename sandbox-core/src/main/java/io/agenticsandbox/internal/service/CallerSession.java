package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.Controls;
import io.agenticsandbox.Feed;
import io.agenticsandbox.Images;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.SandboxPage;
import io.agenticsandbox.SandboxQuery;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Snapshots;
import io.agenticsandbox.Target;
import io.agenticsandbox.TenantSecrets;
import io.agenticsandbox.Volumes;
import io.agenticsandbox.Webhooks;
import io.agenticsandbox.internal.build.ImageCatalog;
import io.agenticsandbox.internal.events.EventBus;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.Checkpoints;
import io.agenticsandbox.internal.lifecycle.Launcher;
import io.agenticsandbox.internal.lifecycle.Lifecycle;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.SandboxFactory;
import io.agenticsandbox.internal.lifecycle.SandboxHandle;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.os.HostFaults;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.storage.state.ArchiveState;
import io.agenticsandbox.internal.storage.state.ArchiveWriter;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.internal.storage.workspace.Checkout;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One caller's session. */
final class CallerSession implements Session {
    private final SandboxService service;
    private final Lifecycle lifecycle;
    private final SandboxFactory factory;
    private final EventBus eventBus;
    private final Caller caller;
    private final SandboxResolver resolver;

    CallerSession(SandboxService service, SessionOptions options) {
        options.defaultSandbox().filter(reference -> !Checks.isId(reference)).ifPresent(Checks::name);
        this.service = service;
        this.lifecycle = service.lifecycle;
        this.factory = lifecycle.factory();
        this.eventBus = service.env.eventBus();
        this.caller = service.callerOf(options);
        this.resolver = new SandboxResolver(lifecycle, options, caller);
    }

    @Override
    public Sandbox acquire(Target target) throws InterruptedException {
        if (target.isEphemeral() && target.reference().isPresent()) {
            return throwawayCopy(target.reference().get());
        }
        List<String> notices = new ArrayList<>();
        SandboxHandle handle = lifecycle.starter().open(resolver.hold(target, notices));
        handle.notices().addAll(notices);
        SandboxController sandbox = handle.sandbox();
        try {
            if (sandbox.parent() == null && !handle.created() && caller.insideOf() == null) {
                sandbox.workspace().checkout().flatMap(Checkout::news).ifPresent(handle.notices()::add);
            }
        } catch (RuntimeException e) {
            handle.close();
            throw e;
        }
        return new HeldSandbox(service, handle, caller);
    }

    @Override
    public Sandbox create(SandboxOptions wanted) throws InterruptedException {
        return new HeldSandbox(
                service, lifecycle.volumes().withInlineVolumes(caller, wanted, () -> create(wanted, null)), caller);
    }

    @Override
    public SandboxInfo launch(SandboxOptions wanted, Optional<String> key, String digest) throws InterruptedException {
        SandboxSpec.Request request = new SandboxSpec.Request(key.orElse(null), digest);
        Launcher launcher = lifecycle.launcher();
        return launcher.once(
                        caller,
                        request,
                        () -> lifecycle.volumes().withInlineVolumes(caller, wanted, () -> {
                            if (wanted.origin().isEmpty()) {
                                return launcher.launch(requested(factory.ceiling(caller), wanted, request));
                            }
                            try (SandboxHandle copy = create(wanted, request)) {
                                return copy.sandbox();
                            }
                        }))
                .info();
    }

    @Override
    public Controls controls(String reference) throws InterruptedException {
        return new SandboxControls(service.env, lifecycle, caller, resolver.existing(reference));
    }

    @Override
    public List<SandboxInfo> list(Map<String, String> labels) {
        return page(SandboxQuery.all().withLabels(labels)).sandboxes();
    }

    @Override
    public List<SandboxInfo> listAll(Map<String, String> labels) {
        return page(SandboxQuery.all().withLabels(labels).withAllNamespaces(true))
                .sandboxes();
    }

    @Override
    public SandboxPage page(SandboxQuery query) {
        return lifecycle.lister().page(caller, query);
    }

    @Override
    public String delete(Target target) {
        SandboxController sandbox;
        try {
            sandbox = resolver.find(target)
                    .filter(found -> !found.isDeleted())
                    .orElseThrow(() -> new SandboxException(
                            NOT_FOUND, "This session has no sandbox. Pass the `sandbox` to delete."));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SandboxException(CONFLICT, "The call was cancelled, and nothing was deleted.", e);
        }
        if (sandbox.equals(caller.insideOf())) {
            throw new SandboxException(DENIED, "A sandbox cannot delete itself. Pass a descendant as `sandbox`.");
        }
        sandbox.delete(caller.actor(), "was deleted");
        Owner owner = sandbox.spec().owner();
        eventBus.audit(
                owner, eventBus.entry(owner, sandbox.id(), EventDetails.Call.ok("delete", null, caller.label())));
        return sandbox.id();
    }

    @Override
    public Feed events(long afterId) {
        caller.requireOutside("The server's events are");
        return eventBus.follow(afterId, (theirs, event) -> caller.owner().sees(theirs));
    }

    @Override
    public Feed ephemeralLogs() {
        caller.requireOutside("The server's logs are");
        return eventBus.followEphemeral(caller.owner());
    }

    @Override
    public Volumes volumes() {
        caller.requireOutside("Volumes are");
        return lifecycle.volumes().of(caller);
    }

    @Override
    public Images images() {
        caller.requireOutside("The image builder is");
        Predicate<String> isInUse = image -> lifecycle
                        .registry()
                        .all()
                        .anyMatch(sandbox -> sandbox.spec().image().equals(image))
                || lifecycle.store().uses(caller.owner().tenant(), image);
        return service.env
                .policy()
                .images()
                .of(caller.tenant(), factory.ceiling(caller).rights(), isInUse, this::saveAsImage);
    }

    @Override
    public Webhooks webhooks() {
        caller.requireOutside("Webhooks are");
        return service.webhooks.of(
                caller.tenant(), caller.owner(), factory.ceiling(caller).rights());
    }

    @Override
    public TenantSecrets secrets() {
        caller.requireOutside("Secrets are");
        return service.secrets.of(
                caller.owner(),
                (operation, name) -> eventBus.audit(
                        caller.owner(),
                        eventBus.entry(caller.owner(), null, EventDetails.Call.ok(operation, name, caller.label()))));
    }

    @Override
    public Snapshots snapshots() {
        caller.requireOutside("Snapshots are");
        return new SnapshotCatalog(service, caller);
    }

    @Override
    public void close() {
        resolver.close();
    }

    private SandboxHandle create(SandboxOptions wanted, SandboxSpec.@Nullable Request request)
            throws InterruptedException {
        if (wanted.origin().isEmpty()) {
            return factory.addAndStart(requested(factory.ceiling(caller), wanted, request), null);
        }
        List<String> parts = List.of(wanted.origin().get().split("@", 2));
        Optional<SandboxController> snapshot = caller.insideOf() == null && Checks.isId(parts.getFirst())
                ? new SnapshotCatalog(service, caller).find(parts.getFirst())
                : Optional.empty();
        SandboxController source =
                snapshot.isPresent() ? snapshot.get() : caller.admitted(resolver.existing(parts.getFirst()));
        SandboxController copy = requested(factory.ceilingOfCopy(caller, source), asCopyOf(source, wanted), request);
        Checkpoints.requireOwnFiles(copy.config());
        if (parts.size() == 2 || snapshot.isPresent()) {
            return startFrom(
                    source.checkpointState(parts.size() == 2 ? parts.getLast() : SnapshotCatalog.CHECKPOINT), copy);
        }
        try (SandboxHandle running = lifecycle.starter().open(source.hold())) {
            return startFrom(running.saveState(copy.config()), copy);
        }
    }

    static SandboxOptions asCopyOf(SandboxController source, SandboxOptions wanted) {
        SandboxOptions options = Optional.ofNullable(source.spec().account())
                .map(wanted::withAccount)
                .orElse(wanted);
        return wanted.startCommand()
                .or(() -> Optional.ofNullable(source.spec().startCommand()))
                .map(options::withStartCommand)
                .orElse(options);
    }

    /** First loads any stored sandbox with the requested name, so that the name is detected as taken. */
    private SandboxController requested(Grant above, SandboxOptions wanted, SandboxSpec.@Nullable Request request)
            throws InterruptedException {
        if (wanted.name().isPresent()) {
            lifecycle.recovery().find(caller.owner(), Checks.name(wanted.name().get()));
        }
        return factory.requested(caller, above, wanted, request);
    }

    private Images.Info saveAsImage(String reference, ImageCatalog.StateConsumer consumer) throws InterruptedException {
        try (SandboxHandle source = openExisting(reference)) {
            ArchiveState state = source.saveFiles(ArchiveWriter.Content.STANDALONE_FILES);
            try {
                if (!state.losses().isEmpty()) {
                    throw new SandboxException(CONFLICT, "No image was made. " + String.join(" ", state.losses()));
                }
                return consumer.accept(source.sandbox().config(), state.folder());
            } catch (IOException e) {
                throw HostFaults.of("The sandbox's files could not be stored", e, "Try again.");
            } finally {
                state.release();
            }
        }
    }

    private Sandbox throwawayCopy(String reference) throws InterruptedException {
        SandboxController home = caller.insideOf();
        if (home != null) {
            home.rights().require(Rights.SPAWN_CHILDREN);
        }
        try (SandboxHandle original = openExisting(reference)) {
            SandboxController source = original.sandbox();
            SandboxController copy = factory.build(
                    caller,
                    source,
                    source.grant().takenBy(caller.tenant()).handedDown(),
                    SandboxOptions.defaults().withEphemeral(true),
                    null,
                    true);
            return new HeldSandbox(service, startFrom(original.recentState(), copy), caller);
        }
    }

    private SandboxHandle startFrom(SavedState saved, SandboxController copy) throws InterruptedException {
        try {
            SandboxHandle handle = factory.addAndStart(copy, saved);
            handle.notices().addAll(saved.losses());
            return handle;
        } finally {
            saved.release();
        }
    }

    private SandboxHandle openExisting(String reference) throws InterruptedException {
        return lifecycle
                .starter()
                .open(caller.admitted(resolver.existing(reference)).hold());
    }
}
