package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Controls;
import io.agenticsandbox.Feed;
import io.agenticsandbox.Images;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Target;
import io.agenticsandbox.Volumes;
import io.agenticsandbox.Webhooks;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.internal.storage.workspace.Checkout;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides which sandbox each of one caller's calls lands in. */
final class CallerSession implements Session {
    private final SandboxService service;
    private final Registry registry;
    private final SessionOptions options;
    private final Caller caller;
    private final Births births;
    private final Owner owner;
    private final @Nullable SandboxRecord insideOf;
    // Both guarded by the registry's lock.
    private @Nullable SandboxRecord own;
    private boolean closed;

    CallerSession(SandboxService service, SessionOptions options) {
        options.defaultSandbox().filter(reference -> !Checks.isId(reference)).ifPresent(Checks::name);
        this.service = service;
        this.registry = service.registry;
        this.options = options;
        this.caller = Caller.of(options, registry);
        this.births = new Births(service, caller);
        this.owner = caller.owner();
        this.insideOf = caller.insideOf();
    }

    @Override
    public Sandbox acquire(Target target) throws InterruptedException {
        if (target.isEphemeral() && target.reference().isPresent()) {
            return throwawayCopy(target.reference().get());
        }
        recall(target);
        List<String> notices = new ArrayList<>();
        Hold hold = Hold.open(service, registry.locked(() -> registry.hold(caller.admitted(resolve(target, notices)))));
        hold.notices.addAll(notices);
        Checkout checkout = hold.record.checkout;
        if (checkout != null && hold.record.parent == null && !hold.created() && insideOf == null) {
            checkout.news().ifPresent(hold.notices::add);
        }
        return new HeldSandbox(hold, caller);
    }

    @Override
    public Sandbox create(SandboxOptions wanted) throws InterruptedException {
        return create(wanted, Optional.empty());
    }

    @Override
    public SandboxInfo launch(SandboxOptions wanted, Optional<String> key, String digest) throws InterruptedException {
        service.keeper.recallAll();
        Optional<SandboxRecord.Request> request = Optional.of(new SandboxRecord.Request(key, digest));
        return Launches.once(service, caller, request.get(), () -> {
            if (wanted.origin().isEmpty()) {
                return Launches.start(service, births.asked(births.ceiling(), wanted, request));
            }
            try (HeldSandbox copy = create(wanted, request)) {
                return copy.record();
            }
        });
    }

    @Override
    public Controls controls(String reference) throws InterruptedException {
        service.keeper.recall(owner, reference);
        return new RecordControls(service, caller, existing(reference));
    }

    @Override
    public List<SandboxInfo> list(Map<String, String> labels) {
        return listAll(labels).stream()
                .filter(info -> info.namespace().equals(owner.namespace()))
                .toList();
    }

    @Override
    public List<SandboxInfo> listAll(Map<String, String> labels) {
        try {
            service.keeper.recallAll();
        } catch (InterruptedException cancelled) {
            Thread.currentThread().interrupt();
        }
        return Stream.concat(service.keeper.waiting().stream(), registry.all().stream())
                .filter(record ->
                        caller.sees(record) && record.labels.entrySet().containsAll(labels.entrySet()))
                .flatMap(record ->
                        service.runtimeOf(record).map(runtime -> record.info(runtime, service.provider)).stream())
                .sorted(Comparator.comparing(SandboxInfo::createdAt))
                .toList();
    }

    @Override
    public String delete(Target target) {
        try {
            recall(target);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SandboxException(CONFLICT, "The call was cancelled, and nothing was deleted.", e);
        }
        return registry.locked(() -> {
            SandboxRecord record = target.reference()
                    .or(options::defaultSandbox)
                    .map(this::existing)
                    .or(() -> Optional.ofNullable(insideOf))
                    .or(() -> owner.namespace().isEmpty()
                            ? Optional.ofNullable(own)
                            : registry.named(new Registry.Key(owner, "")))
                    .filter(found -> found.ending == null)
                    .orElseThrow(() -> new SandboxException(
                            NOT_FOUND, "This session has no sandbox. Pass the `sandbox` to delete."));
            if (record.equals(insideOf)) {
                throw new SandboxException(DENIED, "A sandbox cannot delete itself. Pass a descendant as `sandbox`.");
            }
            record.tree().forEach(caller::admitted);
            registry.delete(record, "was deleted");
            service.eventBus.audit(
                    record.owner,
                    service.eventBus.entry(
                            record.owner,
                            record.id,
                            EventDetails.Call.ok("delete", null, caller.label())));
            return record.id;
        });
    }

    @Override
    public Feed events(long afterId) {
        caller.requireOutside("The server's events are");
        return service.eventBus.follow(afterId, (theirs, event) -> owner.sees(theirs));
    }

    @Override
    public Volumes volumes() {
        caller.requireOutside("Volumes are");
        return service.volumes.of(caller);
    }

    @Override
    public Images images() {
        caller.requireOutside("The image builder is");
        return service.images.of(
                caller.tenant(),
                births.ceiling().rights(),
                image -> registry.all().stream()
                                .anyMatch(record -> record.config.image().equals(image))
                        || service.keeper.mentions(owner.tenant(), image));
    }

    @Override
    public Webhooks webhooks() {
        caller.requireOutside("Webhooks are");
        return service.webhooks.of(caller.tenant(), owner, births.ceiling().rights());
    }

    @Override
    public void close() {
        registry.change(() -> {
            closed = true;
            if (own != null && options.ending() == SessionOptions.Ending.DELETE) {
                registry.delete(own, "ended with its session");
            } else if (own != null) {
                registry.leaveUnclaimed(own);
            }
            own = null;
        });
    }

    private HeldSandbox create(SandboxOptions wanted, Optional<SandboxRecord.Request> request)
            throws InterruptedException {
        if (wanted.origin().isEmpty()) {
            return new HeldSandbox(Hold.create(service, births.asked(births.ceiling(), wanted, request), null), caller);
        }
        List<String> parts = List.of(wanted.origin().get().split("@", 2));
        try (Hold source = holdExisting(parts.getFirst())) {
            SandboxRecord born = births.asked(births.within(source.record), wanted, request);
            Checkpoints.requireOwnFiles(born.config);
            return startFrom(
                    parts.size() == 2 ? source.record.states.share(parts.getLast()) : source.saveState(born.config),
                    born);
        }
    }

    /** Many copies of a sandbox that nothing changes start from one saved state. */
    private Sandbox throwawayCopy(String reference) throws InterruptedException {
        if (insideOf != null) {
            insideOf.rights.require(Rights.SPAWN_CHILDREN);
        }
        try (Hold original = holdExisting(reference)) {
            SandboxRecord record = original.record;
            SavedState saved = original.betweenCalls(running -> {
                Optional<SavedState> recent =
                        registry.locked(() -> record.watched) ? Optional.empty() : record.states.shareRecent();
                if (recent.isPresent()) {
                    return recent.get();
                }
                SavedState fresh = original.saveState(record.config);
                record.states.remember(fresh);
                return fresh;
            });
            return startFrom(
                    saved,
                    new SandboxRecord(
                            service,
                            SandboxRecord.Birth.of(caller, record, Optional.empty()),
                            record.grant.takenBy(caller.tenant()).handedDown(),
                            SandboxOptions.defaults().withEphemeral(true)));
        }
    }

    private HeldSandbox startFrom(SavedState saved, SandboxRecord born) throws InterruptedException {
        try {
            Hold hold = Hold.create(service, born, saved);
            hold.notices.addAll(saved.losses());
            return new HeldSandbox(hold, caller);
        } finally {
            saved.release();
        }
    }

    private Hold holdExisting(String reference) throws InterruptedException {
        service.keeper.recall(owner, reference);
        return Hold.open(service, registry.locked(() -> registry.hold(caller.admitted(existing(reference)))));
    }

    /** Before the registry is locked, since an earlier server's machines may have to end first. */
    private void recall(Target target) throws InterruptedException {
        Optional<String> reference = target.reference().or(options::defaultSandbox);
        if (!target.isEphemeral()
                && (reference.isPresent()
                        || (insideOf == null && !owner.namespace().isEmpty()))) {
            service.keeper.recall(owner, reference.orElse(""));
        }
    }

    private SandboxRecord resolve(Target target, List<String> notices) {
        if (closed) {
            throw new SandboxException(NOT_FOUND, "The session has ended. Connect again.");
        }
        if (target.isEphemeral()) {
            return registry.add(births.usual(SandboxOptions.defaults().withEphemeral(true)));
        }
        Optional<String> reference = target.reference().or(options::defaultSandbox);
        if (reference.isPresent()) {
            if (target.mustExist()) {
                return existing(reference.get());
            }
            return Checks.isId(reference.get())
                    ? existing(reference.get(), "Leave out `sandbox`, or pass a new name, for a fresh one.")
                    : named(Checks.name(reference.get()), notices);
        }
        if (insideOf != null) {
            return insideOf;
        }
        return owner.namespace().isEmpty() ? own(notices) : named("", notices);
    }

    private SandboxRecord existing(String reference) {
        return existing(reference, "Check it against the list of sandboxes.");
    }

    private SandboxRecord existing(String reference, String advice) {
        Registry.Key key = new Registry.Key(owner, reference);
        Optional<SandboxRecord> found = Checks.isId(reference) ? registry.withId(reference) : registry.named(key);
        return found.filter(caller::sees)
                .orElseThrow(() -> new SandboxException(
                        NOT_FOUND,
                        "The sandbox " + quote(reference) + " "
                                + registry.endingOf(key)
                                        .filter(ending -> insideOf == null)
                                        .orElse("does not exist")
                                + ". " + advice));
    }

    private SandboxRecord named(String name, List<String> notices) {
        Registry.Key key = new Registry.Key(owner, name);
        if (registry.named(key).isPresent()) {
            SandboxRecord found = existing(name);
            if (found.birth.madeInside() && insideOf == null) {
                notices.add("Code inside " + requireNonNull(found.parent).id
                        + " made this sandbox, and can see all that is in it.");
            }
            return found;
        }
        if (registry.heldNarrowedRights(key)) {
            throw new SandboxException(
                    NOT_FOUND,
                    "The sandbox " + quote(name)
                            + " has ended. It had fewer rights than a new one would, so it is not made again by itself. Create it, or pass another name.");
        }
        registry.endingOf(key).filter(ending -> insideOf == null).ifPresent(ending -> notices.add(replaced(ending)));
        return registry.add(births.usual(SandboxOptions.defaults().withName(name)));
    }

    private SandboxRecord own(List<String> notices) {
        if (own != null && own.ending == null) {
            return own;
        }
        if (own != null && own.instance.everStarted()) {
            notices.add(replaced(requireNonNull(own.ending)));
        }
        own = registry.add(births.usual(SandboxOptions.defaults()));
        if (options.ending() == SessionOptions.Ending.SESSIONLESS) {
            notices.add("This connection has no session. To keep files and variables, pass sandbox: \"" + own.id
                    + "\" in your next calls, within " + Deadlines.UNCLAIMED_LIFETIME.toMinutes() + " minutes.");
        }
        return own;
    }

    private static String replaced(String ending) {
        return "The earlier sandbox " + ending + ". This is a new one, without its files and variables.";
    }
}
