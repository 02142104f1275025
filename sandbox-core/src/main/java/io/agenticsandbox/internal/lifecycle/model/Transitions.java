package io.agenticsandbox.internal.lifecycle.model;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Lease;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.internal.events.EventDetails;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Every legal change of a sandbox's status. docs/architecture.md shows them as a table. */
public final class Transitions {
    /** The new status, which has a higher version if it must be stored, and what to do once it is. */
    public record Outcome(SandboxStatus status, List<Effect> effects) {}

    private final SandboxSpec spec;
    private final SandboxStatus status;
    private final Instant now;
    private final StatusBuilder next;
    private final List<Effect> effects = new ArrayList<>();

    private Transitions(SandboxSpec spec, SandboxStatus status, Instant now) {
        this.spec = spec;
        this.status = status;
        this.now = now;
        this.next = new StatusBuilder(status);
    }

    /**
     * Decides what an event leads to.
     *
     * @throws SandboxException if the event is refused
     * @throws IllegalStateException if no correct caller sends that event in this phase
     */
    public static Outcome apply(SandboxSpec spec, SandboxStatus status, LifecycleEvent event, Instant now) {
        boolean endsPhase =
                event instanceof LifecycleEvent.StartCancelled || event instanceof LifecycleEvent.StopFailed;
        if (endsPhase && status.deletionReason().isPresent()) {
            return new Outcome(status, List.of());
        }
        requireExists(status);
        return new Transitions(spec, status, now).outcomeOf(event);
    }

    public static void requireExists(SandboxStatus status) {
        status.deletionReason().ifPresent(reason -> {
            throw new SandboxException(NOT_FOUND, "The sandbox " + reason + ". Use another.");
        });
    }

    /** Refuses a caller who lacks the sandbox's lease. Code inside a sandbox may always use that sandbox. */
    public static void requireAccess(SandboxSpec spec, SandboxStatus status, Actor actor, Instant now) {
        Optional<Lease> lease = status.activeLease(now);
        if (lease.isEmpty() || actor.isServer() || spec.id().equals(actor.insideOf())) {
            return;
        }
        String token = actor.leaseToken();
        if (token == null
                || !MessageDigest.isEqual(
                        token.getBytes(UTF_8), lease.get().token().getBytes(UTF_8))) {
            throw new SandboxException(
                    CONFLICT,
                    "The sandbox is leased until " + lease.get().expiresAt()
                            + ". Wait, or send the lease's token as the header Sandbox-Lease.");
        }
    }

    /** Also refuses code inside the sandbox, which could otherwise lengthen its own life or lock its owner out. */
    public static void requireControl(SandboxSpec spec, SandboxStatus status, Actor actor, Instant now) {
        if (spec.id().equals(actor.insideOf())) {
            throw new SandboxException(DENIED, "From inside, only a descendant can be changed or stopped.");
        }
        requireAccess(spec, status, actor, now);
    }

    public static SandboxStatus.CheckpointRef requireCheckpoint(SandboxStatus status, String name) {
        return status.checkpoint(name)
                .orElseThrow(() -> new SandboxException(
                        NOT_FOUND,
                        "The sandbox has no checkpoint " + quote(name) + ". It has "
                                + status.checkpoints().stream()
                                        .map(SandboxStatus.CheckpointRef::name)
                                        .toList()
                                + "."));
    }

    public static void requireFreeCheckpointName(SandboxStatus status, String name) {
        if (status.checkpoint(name).isPresent()) {
            throw new SandboxException(
                    CONFLICT, "A checkpoint named " + name + " exists. Delete it first, or choose another name.");
        }
    }

    private Outcome outcomeOf(LifecycleEvent event) {
        change(event);
        SandboxStatus changed = next.build();
        if (mustStore(event, changed)) {
            next.version++;
        }
        for (SandboxStatus.StateRef state : status.savedStates()) {
            if (!changed.savedStates().contains(state)) {
                effects.add(new Effect.ReleaseState(state));
            }
        }
        return new Outcome(next.build(), List.copyOf(effects));
    }

    /** The events of a first start are decided without comparing statuses, which is slow until the JVM has compiled it. */
    private boolean mustStore(LifecycleEvent event, SandboxStatus changed) {
        if (event instanceof LifecycleEvent.Start) {
            return false;
        }
        return event instanceof LifecycleEvent.Create
                || changed.state() != status.state()
                || changed.deletionReason().isPresent()
                || !changed.stored().equals(status.stored());
    }

    /** Not a switch on types, which takes tens of milliseconds to link and would delay a server's first call. */
    @SuppressWarnings("IfChainToSwitch")
    private void change(LifecycleEvent event) {
        if (event instanceof LifecycleEvent.Create) {
            expect(status.version() == 0);
            publish(new EventDetails.SandboxCreated(spec.name(), spec.parent()));
        } else if (event instanceof LifecycleEvent.Recovered recovered) {
            recover(recovered);
        } else if (event instanceof LifecycleEvent.Start start) {
            start(start);
        } else if (event instanceof LifecycleEvent.MachineReady ready) {
            run(ready);
        } else if (event instanceof LifecycleEvent.StartFailed failed) {
            fail(failed.error());
        } else if (event instanceof LifecycleEvent.StartCancelled cancelled) {
            expect(!(status.phase() instanceof Phase.Stopping));
            String error = cancelled.error();
            next.phase = error == null ? Phase.IDLE : new Phase.UnstoredFailure(error);
        } else if (event instanceof LifecycleEvent.DiskReplaced replaced) {
            expect(isSettled() && status.state() == State.RUNNING);
            next.storage = replaced.disk();
            next.baseline = replaced.baseline();
        } else if (event instanceof LifecycleEvent.Stop stop) {
            requireControl(spec, status, stop.actor(), now);
            expect(isSettled());
            next.phase = Phase.STOPPING;
        } else if (event instanceof LifecycleEvent.MachineSaved saved) {
            stop(saved);
        } else if (event instanceof LifecycleEvent.StopFailed) {
            expect(status.phase() instanceof Phase.Stopping);
            next.phase = Phase.IDLE;
        } else if (event instanceof LifecycleEvent.Update update) {
            update(update);
        } else if (event instanceof LifecycleEvent.TakeLease lease) {
            requireControl(spec, status, lease.actor(), now);
            next.lease = new Lease(
                    status.activeLease(now).map(Lease::token).orElse(lease.newToken()),
                    now.plus(lease.time()).truncatedTo(ChronoUnit.MILLIS));
        } else if (event instanceof LifecycleEvent.EndLease end) {
            requireControl(spec, status, end.actor(), now);
            next.lease = null;
        } else if (event instanceof LifecycleEvent.SaveCheckpoint save) {
            saveCheckpoint(save);
        } else if (event instanceof LifecycleEvent.DeleteCheckpoint delete) {
            requireCheckpoint(status, delete.name());
            next.checkpoints = checkpointsExcept(delete.name()).toList();
        } else if (event instanceof LifecycleEvent.BaselineChanged changed) {
            next.baseline = changed.baseline();
        } else if (event instanceof LifecycleEvent.PortsChanged changed) {
            next.ports = changed.ports();
        } else if (event instanceof LifecycleEvent.Resize resize) {
            resize(resize);
        } else {
            delete((LifecycleEvent.Delete) event);
        }
    }

    private void recover(LifecycleEvent.Recovered event) {
        if (!status.hasStarted() && !spec.launched()) {
            // Its creator never got an answer, and it lacks the files that it was to start with.
            delete(new LifecycleEvent.Delete(Actor.SERVER, "could not be started"));
            return;
        }
        if (status.state() == State.RUNNING || status.state() == State.CREATING) {
            next.enter(State.STOPPED, now);
        }
        if (!event.machineMayRun()) {
            next.machineStart = null;
        }
    }

    private void start(LifecycleEvent.Start event) {
        expect(isSettled());
        if (spec.copied() && !status.hasStarted() && !event.fromSavedState()) {
            throw new SandboxException(NOT_FOUND, "The sandbox could not be started. Use another.");
        }
        next.phase = Phase.STARTING;
    }

    private void run(LifecycleEvent.MachineReady event) {
        expect(status.phase() instanceof Phase.Starting);
        next.enter(State.RUNNING, now);
        next.storage = event.disk();
        if (event.baseline() != null) {
            next.baseline = event.baseline();
        }
        next.suspension = null;
        next.timeoutStart = now;
        if (!event.wasRunning() || status.machineStart() == null) {
            next.machineStart = now;
        }
        publish(new EventDetails.SandboxStarted(
                spec.runtime().label(), !status.hasStarted(), event.took().toNanos() / 1e6));
    }

    /** A suspension is kept, so that a later start can still restore its memory. */
    private void fail(String error) {
        expect(!(status.phase() instanceof Phase.Stopping));
        next.phase = Phase.IDLE;
        if (!error.equals(status.error())) {
            next.enter(State.FAILED, now);
            next.error = error;
            publish(new EventDetails.SandboxFailed(error));
        }
    }

    private void stop(LifecycleEvent.MachineSaved event) {
        expect(status.phase() instanceof Phase.Stopping);
        State state = event.state();
        next.phase = Phase.IDLE;
        next.suspension = event.suspension();
        next.machineStart = null;
        if (state != status.state()) {
            next.enter(state, now);
            String reason = "It " + event.reason() + ".";
            publish(
                    state == State.STOPPED
                            ? new EventDetails.SandboxStopped(reason)
                            : new EventDetails.SandboxSuspended(reason));
        }
    }

    private void update(LifecycleEvent.Update event) {
        requireControl(spec, status, event.actor(), now);
        Map<String, String> labels = event.labels();
        Duration timeout = event.timeout();
        Duration idleTimeout = event.idleTimeout();
        if (labels != null) {
            next.labels = Map.copyOf(labels);
        }
        if (idleTimeout != null) {
            next.idleTimeoutMs = idleTimeout.toMillis();
        }
        if (timeout != null) {
            // The timer may be stopping or deleting it already.
            if (status.timeoutEnd().filter(end -> !end.isAfter(now)).isPresent()) {
                throw new SandboxException(CONFLICT, "The sandbox has reached its timeout. Extend one before it ends.");
            }
            next.timeoutMs = timeout.toMillis();
            next.timeoutStart = status.state() == State.RUNNING ? now : null;
        }
    }

    private void resize(LifecycleEvent.Resize event) {
        requireControl(spec, status, event.actor(), now);
        if (!isSettled() || (status.state() != State.STOPPED && status.state() != State.FAILED)) {
            throw new SandboxException(CONFLICT, "Only a stopped sandbox can be resized. Stop it first.");
        }
        if (status.savedStates().stream().anyMatch(SandboxStatus.StateRef::snapshot)) {
            throw new SandboxException(CONFLICT, "A VM's checkpoints fit only its present size. Delete them first.");
        }
        next.size = event.size();
    }

    private void saveCheckpoint(LifecycleEvent.SaveCheckpoint event) {
        if (!event.replaces()) {
            requireFreeCheckpointName(status, event.name());
        }
        next.checkpoints = Stream.concat(
                        checkpointsExcept(event.name()),
                        Stream.of(new SandboxStatus.CheckpointRef(event.name(), now, event.state())))
                .toList();
    }

    private void delete(LifecycleEvent.Delete event) {
        requireControl(spec, status, event.actor(), now);
        next.phase = new Phase.Deleting(event.reason());
        next.checkpoints = List.of();
        next.suspension = null;
        effects.add(new Effect.TearDown(event.reason()));
    }

    private Stream<SandboxStatus.CheckpointRef> checkpointsExcept(String name) {
        return status.checkpoints().stream().filter(one -> !one.name().equals(name));
    }

    private boolean isSettled() {
        return !(status.phase() instanceof Phase.Starting) && !(status.phase() instanceof Phase.Stopping);
    }

    private void expect(boolean isLegal) {
        if (!isLegal) {
            throw new IllegalStateException(
                    "That event is not legal while " + spec.id() + " is " + status.state() + ", " + status.phase());
        }
    }

    private void publish(EventDetails details) {
        effects.add(new Effect.Publish(details));
    }
}
