package io.agenticsandbox.internal.sandbox;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Target;
import io.agenticsandbox.internal.rights.Rights;
import io.agenticsandbox.internal.state.Saved;
import io.agenticsandbox.internal.workspace.Checkout;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides which sandbox each of one caller's calls lands in. */
final class CallerSession implements Session {
    private final SandboxService service;
    private final Registry registry;
    private final SessionOptions options;
    private final String namespace;

    /** The sandbox that the caller runs in. Whatever it creates is that one's child. */
    private final @Nullable SandboxRecord insideOf;

    // Both guarded by the registry's lock.
    private @Nullable SandboxRecord own;
    private boolean closed;

    CallerSession(SandboxService service, SessionOptions options) {
        Checks.namespace(options.namespace());
        options.defaultSandbox().filter(reference -> !Checks.isId(reference)).ifPresent(Checks::name);
        this.service = service;
        this.registry = service.registry;
        this.options = options;
        this.insideOf = options.insideOf()
                .map(id -> registry.withId("", id)
                        .orElseThrow(() ->
                                new SandboxException(NOT_FOUND, "The sandbox that this call comes from has ended.")))
                .orElse(null);
        this.namespace = insideOf == null ? options.namespace() : insideOf.namespace;
    }

    @Override
    public Sandbox acquire(Target target) throws InterruptedException {
        if (target.isEphemeral() && target.reference().isPresent()) {
            return throwawayCopy(target.reference().get());
        }
        List<String> notices = new ArrayList<>();
        Hold hold = Hold.open(service, registry.locked(() -> registry.hold(resolve(target, notices))));
        hold.notices.addAll(notices);
        Checkout checkout = hold.record.checkout;
        if (checkout != null && hold.record.parent == null && !hold.created() && insideOf == null) {
            checkout.news().ifPresent(hold.notices::add);
        }
        return new Lease(hold, insideOf);
    }

    @Override
    public Sandbox create(SandboxOptions wanted) throws InterruptedException {
        if (wanted.origin().isEmpty()) {
            return new Lease(Hold.create(service, newRecord(wanted), null), insideOf);
        }
        List<String> parts = List.of(wanted.origin().get().split("@", 2));
        try (Hold source = holdExisting(parts.getFirst())) {
            Grant grant = source.record.grant.narrowedTo(wanted, insideOf != null, service.settings);
            SandboxRecord born = newRecord(grant, wanted);
            return startFrom(
                    parts.size() == 2 ? source.record.states.share(parts.getLast()) : source.saveState(grant.shape()),
                    born);
        }
    }

    @Override
    public List<SandboxInfo> list(Map<String, String> labels) {
        return service.supply.kind().stream()
                .flatMap(runtime -> registry.all().stream()
                        .filter(record -> record.namespace.equals(namespace)
                                && isVisible(record)
                                && record.labels.entrySet().containsAll(labels.entrySet()))
                        .map(record -> record.info(runtime)))
                .toList();
    }

    @Override
    public String delete(Target target) {
        return registry.locked(() -> {
            SandboxRecord record = target.reference()
                    .or(options::defaultSandbox)
                    .map(this::existing)
                    .or(() -> Optional.ofNullable(insideOf))
                    .or(() -> namespace.isEmpty()
                            ? Optional.ofNullable(own)
                            : registry.named(new Registry.Key(namespace, "")))
                    .filter(found -> found.ending == null)
                    .orElseThrow(() -> new SandboxException(
                            NOT_FOUND, "This session has no sandbox. Pass the `sandbox` to delete."));
            if (record.equals(insideOf)) {
                throw new SandboxException(DENIED, "A sandbox cannot delete itself. Pass a descendant as `sandbox`.");
            }
            registry.delete(record, "was deleted");
            return record.id;
        });
    }

    @Override
    public void close() {
        registry.locked(() -> {
            closed = true;
            if (own != null && options.ending() == SessionOptions.Ending.DELETE) {
                registry.delete(own, "ended with its session");
            } else if (own != null) {
                registry.leaveUnclaimed(own);
            }
            own = null;
            return closed;
        });
    }

    /** Many copies of a sandbox that nothing changes start from one saved state. */
    private Sandbox throwawayCopy(String reference) throws InterruptedException {
        if (insideOf != null) {
            insideOf.rights.require(Rights.SPAWN_CHILDREN);
        }
        try (Hold original = holdExisting(reference)) {
            SandboxRecord record = original.record;
            Saved saved = original.betweenCalls(running -> {
                Optional<Saved> recent =
                        registry.locked(() -> record.watched) ? Optional.empty() : record.states.shareRecent();
                if (recent.isPresent()) {
                    return recent.get();
                }
                Saved fresh = original.saveState(record.shape);
                record.states.remember(fresh);
                return fresh;
            });
            return startFrom(
                    saved,
                    new SandboxRecord(
                            service.gateway,
                            record.namespace,
                            record,
                            record.grant,
                            SandboxOptions.defaults().withEphemeral(true)));
        }
    }

    private Sandbox startFrom(Saved saved, SandboxRecord born) throws InterruptedException {
        try {
            Hold hold = Hold.create(service, born, saved);
            hold.notices.addAll(saved.losses());
            return new Lease(hold, insideOf);
        } finally {
            saved.release();
        }
    }

    private Hold holdExisting(String reference) throws InterruptedException {
        return Hold.open(service, registry.locked(() -> registry.hold(existing(reference))));
    }

    private SandboxRecord resolve(Target target, List<String> notices) {
        if (closed) {
            throw new SandboxException(NOT_FOUND, "The session has ended. Connect again.");
        }
        if (target.isEphemeral()) {
            return registry.add(newRecord(SandboxOptions.defaults().withEphemeral(true)), null);
        }
        Optional<String> reference = target.reference().or(options::defaultSandbox);
        if (reference.isPresent()) {
            return Checks.isId(reference.get())
                    ? existing(reference.get())
                    : named(Checks.name(reference.get()), notices);
        }
        if (insideOf != null) {
            return insideOf;
        }
        return namespace.isEmpty() ? own(notices) : named("", notices);
    }

    private SandboxRecord existing(String reference) {
        Registry.Key key = new Registry.Key(namespace, reference);
        Optional<SandboxRecord> found =
                Checks.isId(reference) ? registry.withId(namespace, reference) : registry.named(key);
        return found.filter(this::isVisible)
                .orElseThrow(() -> new SandboxException(
                        NOT_FOUND,
                        "The sandbox " + quote(reference) + " "
                                + registry.endingOf(key)
                                        .filter(ending -> insideOf == null)
                                        .orElse("does not exist")
                                + ". Leave out `sandbox`, or pass a new name, for a fresh one."));
    }

    private SandboxRecord named(String name, List<String> notices) {
        Registry.Key key = new Registry.Key(namespace, name);
        if (registry.named(key).isPresent()) {
            SandboxRecord found = existing(name);
            if (found.madeInside && insideOf == null) {
                notices.add("Code inside " + requireNonNull(found.parent).id
                        + " made this sandbox, and can see all that is in it.");
            }
            return found;
        }
        if (registry.heldNarrowedRights(key)) {
            throw new SandboxException(
                    NOT_FOUND,
                    "The sandbox " + quote(name)
                            + " has ended. It had fewer rights than a new one would, so it is not made again by itself."
                            + " Create it, or pass another name.");
        }
        registry.endingOf(key).filter(ending -> insideOf == null).ifPresent(ending -> notices.add(replaced(ending)));
        return registry.add(
                newRecord(
                        name.isEmpty()
                                ? SandboxOptions.defaults()
                                : SandboxOptions.defaults().withName(name)),
                key);
    }

    private SandboxRecord own(List<String> notices) {
        if (own != null && own.ending == null) {
            return own;
        }
        if (own != null && own.instance.everStarted()) {
            notices.add(replaced(requireNonNull(own.ending)));
        }
        own = registry.add(newRecord(SandboxOptions.defaults()), null);
        if (options.ending() == SessionOptions.Ending.SESSIONLESS) {
            notices.add("This connection has no session. To keep files and variables, pass sandbox: \"" + own.id
                    + "\" in your next calls, within " + Registry.UNCLAIMED_LIFETIME.toMinutes() + " minutes.");
        }
        return own;
    }

    private SandboxRecord newRecord(SandboxOptions wanted) {
        SandboxRecord parent = creator();
        Grant above = parent == null ? Grant.ofOperator(service) : parent.grant;
        return newRecord(above.narrowedTo(wanted, parent != null, service.settings), wanted);
    }

    private SandboxRecord newRecord(Grant grant, SandboxOptions wanted) {
        SandboxRecord born = new SandboxRecord(service.gateway, namespace, creator(), grant, wanted);
        born.madeInside = insideOf != null;
        return born;
    }

    private @Nullable SandboxRecord creator() {
        if (insideOf != null) {
            insideOf.rights.require(Rights.SPAWN_CHILDREN);
        }
        return insideOf;
    }

    private boolean isVisible(SandboxRecord record) {
        return insideOf == null || record.isWithin(insideOf);
    }

    private static String replaced(String ending) {
        return "The earlier sandbox " + ending + ". This is a new one, without its files and variables.";
    }
}
