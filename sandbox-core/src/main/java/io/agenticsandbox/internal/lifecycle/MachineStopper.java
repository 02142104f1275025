package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.INTERNAL;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.lifecycle.model.Deadlines;
import io.agenticsandbox.internal.lifecycle.model.LifecycleEvent;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.Transitions;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.internal.storage.state.Variables;
import io.agenticsandbox.internal.storage.state.VmSnapshotState;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Stops, suspends and removes sandboxes' machines. A stop saves the files, commits, and only then destroys the machine.
 * Each reason completes "The sandbox …".
 */
public final class MachineStopper {
    private static final Logger LOG = LoggerFactory.getLogger(MachineStopper.class);

    /** Delays an ephemeral sandbox's teardown, which would compete for the processor with sending the call's reply. */
    private static final Duration EPHEMERAL_TEARDOWN_DELAY = Duration.ofMillis(3);

    private final Environment env;
    private final Capacity capacity;
    private final StorageCleaner cleaner;
    private final UsageMeter meter;

    MachineStopper(Environment env, Capacity capacity, StorageCleaner cleaner, UsageMeter meter) {
        this.meter = meter;
        this.env = env;
        this.capacity = capacity;
        this.cleaner = cleaner;
    }

    /** Stops or suspends a sandbox and its descendants for a caller, children first. */
    public void stopTree(SandboxController head, Actor actor, boolean suspends) throws InterruptedException {
        List<SandboxController> members = head.tree().reversed();
        Instant now = env.scheduler().instant();
        members.forEach(member -> Transitions.requireControl(member.spec(), member.status(), actor, now));
        for (SandboxController member : members) {
            member.machine.lock.lockInterruptibly();
            try {
                if (suspends) {
                    suspend(member, actor);
                } else {
                    stop(member, actor, "was stopped", false);
                }
            } catch (SandboxException e) {
                if (member.equals(head) || !member.isDeleted()) {
                    throw e;
                }
            } finally {
                member.machine.lock.unlock();
            }
        }
    }

    /** Stops a sandbox on the server's own initiative. The caller holds the machine lock. */
    void stopIfRunning(SandboxController sandbox, String reason, boolean keepsVariables) {
        if (sandbox.status().state() == State.RUNNING && !sandbox.isDeleted()) {
            stop(sandbox, Actor.SERVER, reason, keepsVariables);
        }
    }

    /** Stops a sandbox to free its slot for another sandbox. The caller holds the machine lock. */
    void evict(SandboxController sandbox) {
        stopIfRunning(sandbox, "was stopped to make room for another", false);
        sandbox.deleteIf(() -> {
            Deadlines.Use use = sandbox.activity.use(false, Instant.MIN);
            boolean isLeased = sandbox.tree().stream()
                    .anyMatch(member -> member.status()
                            .activeLease(env.scheduler().instant())
                            .isPresent());
            return Optional.of("was unclaimed and had to make room")
                    .filter(reason -> use.isUnclaimed() && !use.isTreeHeld() && !isLeased);
        });
    }

    /** Removes the machine, disk and log of a sandbox whose row is deleted. */
    void tearDown(SandboxController sandbox, String reason) {
        SandboxMachine machine = sandbox.machine;
        if (sandbox.spec().ephemeral()) {
            LockSupport.parkNanos(EPHEMERAL_TEARDOWN_DELAY.toNanos());
        }
        meter.sample(sandbox);
        sandbox.ports().close();
        // A machine that writes to volumes must stay connected, so that it can flush them.
        boolean writesVolumes = sandbox.config().writesVolumes();
        if (!writesVolumes) {
            machine.disconnect("it " + reason);
        }
        machine.lock.lock();
        try {
            if (writesVolumes) {
                flushIfPossible(sandbox);
            }
            destroy(sandbox, "was deleted");
            sandbox.savedStates.forgetRecent();
            sandbox.undo.clear();
            deleteDisk(sandbox, machine.disk, sandbox.status().storage());
            Duration age =
                    Duration.between(sandbox.spec().createdAt(), env.scheduler().instant());
            sandbox.events().event(new EventDetails.SandboxDeleted("It " + reason + ".", age.toMillis()));
        } finally {
            machine.lock.unlock();
            sandbox.events().close(false);
        }
    }

    /** Ends a durable sandbox's machine at shutdown. Under `serve`, a Pod keeps running for the next server. */
    void shutDown(SandboxController sandbox) {
        String reason = "was stopped with its server";
        sandbox.ports().close();
        sandbox.machine.lock.lock();
        try {
            boolean goesOn = env.settings().durable()
                    && sandbox.machine
                            .current()
                            .filter(one -> one.machine().outlastsServer())
                            .isPresent();
            if (!goesOn && sandbox.machine.isPresent()) {
                stopIfRunning(sandbox, reason, false);
            }
        } catch (SandboxException e) {
            LOG.warn("{} was not stopped cleanly: {}", sandbox.id(), e.getMessage());
        } finally {
            if (!sandbox.isDeleted()) {
                destroy(sandbox, reason);
                sandbox.savedStates.forgetRecent();
                sandbox.undo.clear();
                sandbox.events().close(true);
            }
            sandbox.machine.lock.unlock();
        }
    }

    /**
     * Flushes the machine's unwritten data. A failure throws only if the machine keeps its files: always for a Pod,
     * and for a live VM if a caller requested the stop. Other failures are logged, or the machine could never be
     * stopped.
     */
    void flush(SandboxController sandbox, boolean isRequested) {
        RunningMachine current = sandbox.machine.current().orElse(null);
        if (current == null) {
            return;
        }
        try {
            Threads.finish(current.machine()::flush);
        } catch (IOException e) {
            if (current.machine().outlastsServer()
                    || (isRequested && current.agent().isAlive())) {
                throw new SandboxException(
                        INTERNAL,
                        "The sandbox's files could not be saved (" + e.getMessage()
                                + "), so it was not stopped. Try again, or delete it.",
                        e);
            }
            LOG.warn("The last writes of {} may be lost: {}", sandbox.id(), e.toString());
        }
    }

    void deleteDisk(SandboxController sandbox, @Nullable Disk opened, @Nullable String name) {
        if (opened != null) {
            StartedMachine.delete(opened);
        } else if (name != null) {
            cleaner.erase(new StorageRefs.StorageRef(name, sandbox.spec().runtime()));
        }
    }

    private void stop(SandboxController sandbox, Actor actor, String reason, boolean keepsVariables) {
        sandbox.apply(new LifecycleEvent.Stop(actor));
        meter.sample(sandbox);
        try {
            finishStop(
                    sandbox,
                    actor,
                    new LifecycleEvent.MachineSaved(
                            reason, keepsVariables ? saveVariables(sandbox) : null, State.STOPPED));
        } catch (Throwable e) {
            sandbox.apply(new LifecycleEvent.StopFailed());
            throw e;
        }
    }

    /** Returns null if there are no variables or saving them fails, because a failure must not prevent the stop. */
    private static SandboxStatus.@Nullable Suspension saveVariables(SandboxController sandbox) {
        RunningMachine running = sandbox.machine.running().orElse(null);
        List<String> losses = new ArrayList<>();
        try {
            return running != null
                            && Variables.save(running.agent(), losses::add).hasFile()
                    ? new SandboxStatus.Suspension(null, true, losses)
                    : null;
        } catch (SandboxException e) {
            LOG.warn("The variables of {} were not saved: {}", sandbox.id(), e.getMessage());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return null;
    }

    /** Saves a VM's memory as a snapshot, or Python's variables on other runtimes. */
    private void suspend(SandboxController sandbox, Actor actor) throws InterruptedException {
        if (sandbox.machine.calls.get() > 0) {
            throw new SandboxException(
                    CONFLICT, "A call is running in " + sandbox.id() + ". Wait for it, or stop the sandbox instead.");
        }
        String reason = "was suspended";
        SandboxStatus before = sandbox.apply(new LifecycleEvent.Stop(actor));
        meter.sample(sandbox);
        Optional<SavedState> snapshot = Optional.empty();
        try {
            RunningMachine running = sandbox.machine.running().orElse(null);
            if (running == null) {
                finishStop(
                        sandbox,
                        actor,
                        new LifecycleEvent.MachineSaved(
                                reason,
                                before.suspension(),
                                before.state() == State.SUSPENDED ? State.SUSPENDED : State.STOPPED));
                return;
            }
            snapshot = VmSnapshotState.of(running.machine(), env.provider(), sandbox.config(), null);
            if (snapshot.isPresent()) {
                sandbox.savedStates.keep(
                        snapshot.get(),
                        ref -> finishStop(
                                sandbox,
                                actor,
                                new LifecycleEvent.MachineSaved(
                                        reason, new SandboxStatus.Suspension(ref, false, List.of()), State.SUSPENDED)));
            } else {
                List<String> losses = new ArrayList<>();
                boolean hasVariables =
                        Variables.save(running.agent(), losses::add).hasFile();
                finishStop(
                        sandbox,
                        actor,
                        new LifecycleEvent.MachineSaved(
                                reason, new SandboxStatus.Suspension(null, hasVariables, losses), State.SUSPENDED));
            }
        } catch (Throwable e) {
            sandbox.apply(new LifecycleEvent.StopFailed());
            throw e;
        } finally {
            snapshot.ifPresent(SavedState::release);
        }
    }

    private void finishStop(SandboxController sandbox, Actor actor, LifecycleEvent.MachineSaved saved) {
        String reason = saved.reason();
        flush(sandbox, !actor.isServer());
        try {
            sandbox.apply(saved, null, () -> destroy(sandbox, reason));
        } catch (SandboxException e) {
            if (sandbox.machine
                    .current()
                    .filter(one -> !one.machine().survivesFlush())
                    .isPresent()) {
                destroy(sandbox, reason);
            }
            throw e;
        }
    }

    private void flushIfPossible(SandboxController sandbox) {
        try {
            flush(sandbox, false);
        } catch (SandboxException e) {
            LOG.warn("The last writes of {} to its volumes may be lost: {}", sandbox.id(), e.getMessage());
        }
    }

    private void destroy(SandboxController sandbox, String reason) {
        sandbox.machine.destroy(reason);
        sandbox.archives.clear();
        capacity.free(sandbox);
    }
}
