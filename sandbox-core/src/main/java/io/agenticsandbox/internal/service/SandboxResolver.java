package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Target;
import io.agenticsandbox.internal.lifecycle.Caller;
import io.agenticsandbox.internal.lifecycle.Lifecycle;
import io.agenticsandbox.internal.lifecycle.Recovery;
import io.agenticsandbox.internal.lifecycle.Registry;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.SandboxFactory;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.lifecycle.model.Deadlines;
import io.agenticsandbox.internal.lifecycle.model.ScopedName;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.policy.Owner;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** Resolves the target sandbox of each call in one session, and owns the session's default sandbox. */
final class SandboxResolver {
    private final SessionOptions options;
    private final Caller caller;
    private final Owner owner;
    private final @Nullable SandboxController insideOf;
    private final Registry registry;
    private final Recovery recovery;
    private final SandboxFactory factory;
    private final SandboxStore store;

    /** Guards the creation of the session's own sandbox against the session's end. */
    private final ReentrantLock lock = new ReentrantLock();

    private volatile @Nullable SandboxController own;
    private volatile boolean isClosed;

    SandboxResolver(Lifecycle lifecycle, SessionOptions options, Caller caller) {
        this.options = options;
        this.caller = caller;
        this.owner = caller.owner();
        this.insideOf = caller.insideOf();
        this.registry = lifecycle.registry();
        this.recovery = lifecycle.recovery();
        this.factory = lifecycle.factory();
        this.store = lifecycle.store();
    }

    /** Finds or creates the target, and takes a hold on it. */
    SandboxController hold(Target target, List<String> notices) throws InterruptedException {
        requireOpen();
        if (target.isEphemeral()) {
            return factory.add(
                    factory.implicit(caller, SandboxOptions.defaults().withEphemeral(true)));
        }
        String reference = target.reference().or(options::defaultSandbox).orElse(null);
        if (reference == null) {
            if (insideOf != null) {
                return insideOf.hold();
            }
            return owner.namespace().isEmpty() ? holdOwn(notices) : holdNamed("", notices);
        }
        if (target.mustExist()) {
            return caller.admitted(existing(reference)).hold();
        }
        return Checks.isId(reference)
                ? caller.admitted(existing(reference, "Leave out `sandbox`, or pass a new name, for a fresh one."))
                        .hold()
                : holdNamed(Checks.name(reference), notices);
    }

    /** Finds the target without creating it. */
    Optional<SandboxController> find(Target target) throws InterruptedException {
        Optional<String> reference = target.reference().or(options::defaultSandbox);
        if (reference.isPresent()) {
            return Optional.of(existing(reference.get()));
        }
        if (insideOf != null) {
            return Optional.of(insideOf);
        }
        return owner.namespace().isEmpty() ? Optional.ofNullable(own) : recovery.find(owner, "");
    }

    SandboxController existing(String reference) throws InterruptedException {
        return existing(reference, "Check it against the list of sandboxes.");
    }

    void close() {
        lock.lock();
        try {
            isClosed = true;
            SandboxController last = own;
            own = null;
            if (last != null && options.ending() == SessionOptions.Ending.DELETE) {
                last.delete(Actor.SERVER, "ended with its session");
            } else if (last != null) {
                last.leaveUnclaimed();
            }
        } finally {
            lock.unlock();
        }
    }

    private SandboxController existing(String reference, String advice) throws InterruptedException {
        return recovery.find(owner, reference)
                .filter(caller::sees)
                .orElseThrow(() -> new SandboxException(
                        NOT_FOUND,
                        "The sandbox " + quote(reference) + " "
                                + endingOf(reference).orElse("does not exist") + ". " + advice));
    }

    /** Tries again if another call creates or deletes that name meanwhile. */
    private SandboxController holdNamed(String name, List<String> notices) throws InterruptedException {
        while (true) {
            SandboxController found = recovery.find(owner, name).orElse(null);
            if (found == null) {
                requireNotNarrowed(name);
                SandboxController fresh =
                        factory.implicit(caller, SandboxOptions.defaults().withName(name));
                Optional<String> ending = endingOf(name);
                if (factory.tryAdd(fresh)) {
                    ending.ifPresent(reason -> notices.add(replaced(reason)));
                    return fresh;
                }
            } else if (caller.admitted(caller.sees(found) ? found : existing(name))
                    .tryHold()) {
                if (found.spec().madeInside() && insideOf == null) {
                    notices.add("Code inside " + found.spec().parent()
                            + " made this sandbox, and can see all that is in it.");
                }
                return found;
            }
        }
    }

    private SandboxController holdOwn(List<String> notices) throws InterruptedException {
        lock.lockInterruptibly();
        try {
            requireOpen();
            SandboxController last = own;
            if (last != null && (last.isDeleted() ? last : caller.admitted(last)).tryHold()) {
                return last;
            }
            SandboxController fresh = factory.add(factory.implicit(caller, SandboxOptions.defaults()));
            own = fresh;
            if (last != null && last.status().hasStarted()) {
                notices.add(replaced(last.status().deletionReason().orElseThrow()));
            }
            if (last == null
                    && options.ending() == SessionOptions.Ending.LEAVE_UNCLAIMED
                    && registry.all()
                            .anyMatch(one ->
                                    one.isUnclaimed() && one.spec().owner().equals(owner))) {
                notices.add(
                        "This connection has a new sandbox, without the files and variables of earlier ones. If your client reconnects for each call, pass one name as `sandbox` in every call, or add ?sandbox=NAME to the server's URL.");
            }
            if (options.ending() == SessionOptions.Ending.SESSIONLESS) {
                notices.add("This connection has no session. To keep files and variables, pass sandbox: \"" + fresh.id()
                        + "\" in your next calls, within " + Deadlines.UNCLAIMED_LIFETIME.toMinutes() + " minutes.");
            }
            return fresh;
        } finally {
            lock.unlock();
        }
    }

    private void requireNotNarrowed(String name) {
        if (store.isNarrowed(new ScopedName(owner, name))
                && registry.named(new ScopedName(owner, name)).isEmpty()) {
            throw new SandboxException(
                    NOT_FOUND,
                    "The sandbox " + quote(name)
                            + " has ended. It had fewer rights than a new one would, so it is not made again by itself. Create it, or pass another name.");
        }
    }

    private void requireOpen() {
        if (isClosed) {
            throw new SandboxException(NOT_FOUND, "The session has ended. Connect again.");
        }
    }

    /** Returns why a sandbox ended. Code inside a sandbox learns nothing about sandboxes outside its tree. */
    private Optional<String> endingOf(String reference) {
        return registry.endingOf(new ScopedName(owner, reference)).filter(ending -> insideOf == null);
    }

    private static String replaced(String ending) {
        return "The earlier sandbox " + ending + ". This is a new one, without its files and variables.";
    }
}
