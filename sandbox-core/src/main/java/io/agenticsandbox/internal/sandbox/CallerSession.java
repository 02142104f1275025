package io.agenticsandbox.internal.sandbox;

import io.agenticsandbox.SandboxInfo;
import java.security.Key;
import java.util.Map;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Target;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.schema.InvalidValueException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Decides which sandbox each of one caller's calls lands in. */
final class CallerSession implements Session {
    private final SandboxService service;
    private final Registry registry;
    private final SessionOptions options;

    // Both guarded by the registry's lock.
    private @Nullable SandboxRecord own;
    private boolean closed;

    CallerSession(SandboxService service, SessionOptions options) {
        Checks.namespace(options.namespace());
        options.defaultSandbox().filter(reference -> !Checks.isId(reference)).ifPresent(Checks::name);
        this.service = service;
        this.registry = service.registry;
        this.options = options;
    }

    @Override
    public Lease acquire(Target target) throws InterruptedException {
        if (target.isEphemeral() && target.reference().isPresent()) {
            return throwawayCopy(target.reference().get());
        }
        List<String> notices = new ArrayList<>();
        return Lease.open(service, registry.locked(() -> registry.hold(resolve(target, notices))), notices);
    }

    @Override
public Sandbox create(SandboxOptions wanted) throws InterruptedException {
    Checks.options(wanted, service.settings);
    Registry.Key key = wanted.name().map(name -> new Registry.Key(options.namespace(), name)).orElse(null);
    return Lease.open(service, registry.locked(() -> registry.hold(add(wanted, key))), List.of());
}

@Override
public List<SandboxInfo> list(Map<String, String> labels) {
    return service.supply.kind().stream()
            .flatMap(runtime -> registry.all().stream()
                    .filter(record -> record.namespace.equals(options.namespace()) && record.labels.entrySet().containsAll(labels.entrySet()))
                    .map(record -> record.info(runtime)))
            .toList();
}

@Override
public String delete(Target target) {
    return registry.locked(() -> {
        SandboxRecord record = target.reference().or(options::defaultSandbox).map(this::existing)
                .or(() -> options.namespace().isEmpty() ? Optional.ofNullable(own) : registry.named(new Registry.Key(options.namespace(), "")))
                .filter(found -> found.ending == null)
                .orElseThrow(() -> new SandboxException(NOT_FOUND, "This session has no sandbox. Pass the `sandbox` to delete."));
        registry.delete(record, "was deleted");
        return record.id;
    });
}

@Override public void close() {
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

    private Lease throwawayCopy(String reference) throws InterruptedException {
        SandboxRecord original = registry.locked(() -> registry.hold(existing(reference)));
        try (Lease parent = Lease.open(service, original, List.of())) {
            return parent.spawn(SandboxOptions.defaults().withEphemeral(true));
        }
    }

    private SandboxRecord resolve(Target target, List<String> notices) {
        if (closed) {
            throw new SandboxException(NOT_FOUND, "The session has ended. Connect again.");
        }
        if (target.isEphemeral()) {
            return add(SandboxOptions.defaults().withEphemeral(true), null);
        }
        Optional<String> reference = target.reference().or(options::defaultSandbox);
        if (reference.isPresent()) {
            return Checks.isId(reference.get())
                    ? existing(reference.get())
                    : named(Checks.name(reference.get()), notices);
        }
        return options.namespace().isEmpty() ? own(notices) : named("", notices);
    }

    private SandboxRecord existing(String reference) {
        Registry.Key key = new Registry.Key(options.namespace(), reference);
        Optional<SandboxRecord> found =
                Checks.isId(reference) ? registry.withId(options.namespace(), reference) : registry.named(key);
        return found.orElseThrow(() -> new SandboxException(
                NOT_FOUND,
                "The sandbox " + InvalidValueException.quote(reference) + " "
                        + registry.endingOf(key).orElse("does not exist")
                        + ". Leave out `sandbox`, or pass a new name, for a fresh one."));
    }

    private SandboxRecord named(String name, List<String> notices) {
        Registry.Key key = new Registry.Key(options.namespace(), name);
        return registry.named(key).orElseGet(() -> {
            registry.endingOf(key).ifPresent(ending -> notices.add(replaced(ending)));
            return add(name.isEmpty()
                            ? SandboxOptions.defaults()
                            : SandboxOptions.defaults().withName(name),
                    key);
        });
    }

    private SandboxRecord own(List<String> notices) {
        if (own != null && own.ending == null) {
            return own;
        }
        if (own != null && own.instance.everStarted()) {
            notices.add(replaced(requireNonNull(own.ending)));
        }
        own = add(SandboxOptions.defaults(), null);
        if (options.ending() == SessionOptions.Ending.SESSIONLESS) {
            notices.add("This connection has no session. To keep files and variables, pass sandbox: \"" + own.id
                    + "\" in your next calls, within " + Registry.UNCLAIMED_LIFETIME.toMinutes() + " minutes.");
        }
        return own;
    }

    private SandboxRecord add(SandboxOptions wanted, Registry.@Nullable Key key) {
        return registry.add(
                new SandboxRecord(service, options.namespace(), null, wanted), key);
    }

    private static String replaced(String ending) {
        return "The earlier sandbox " + ending + ". This is a new one, without its files and variables.";
    }
}
