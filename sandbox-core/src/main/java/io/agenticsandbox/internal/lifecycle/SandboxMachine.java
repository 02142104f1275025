package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Runs;
import io.agenticsandbox.internal.database.VolumeLocks;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox's open disk and its current machine. Whoever starts, stops, saves or replaces the machine holds the lock.
 */
final class SandboxMachine {
    final ReentrantLock lock = new ReentrantLock();

    /** Set when the variables were lost with a machine, until a result reports the loss. */
    final AtomicBoolean stateLost = new AtomicBoolean();

    /** The number of callers' requests that the agent is working on. */
    final AtomicInteger calls = new AtomicInteger();

    /** Null until the sandbox first starts under this server. */
    @Nullable
    Disk disk;

    VolumeLocks.@Nullable Claim volumes;

    /** The agent of a machine that is being set up, so that a deletion can interrupt the setup. */
    volatile @Nullable Agent starting;

    private volatile @Nullable RunningMachine current;
    private String stopReason = "was stopped with its server";

    /** The machine, if it is alive. Needs no lock. */
    Optional<RunningMachine> running() {
        return current().filter(machine -> machine.agent().isAlive());
    }

    /** Like {@link #running}, but first waits for any start, stop or save of the machine to finish. */
    Optional<RunningMachine> runningWhenSettled() {
        lock.lock();
        try {
            return running();
        } finally {
            lock.unlock();
        }
    }

    /** The machine, alive or dead. */
    Optional<RunningMachine> current() {
        return Optional.ofNullable(current);
    }

    boolean isPresent() {
        return current != null;
    }

    /** Why the last machine ended, as text that completes "The sandbox …". */
    String stopReason() {
        return stopReason;
    }

    Optional<Usage> usage() throws InterruptedException {
        Optional<RunningMachine> running = running();
        try {
            return running.isEmpty()
                    ? Optional.empty()
                    : Optional.of(running.get().machine().usage());
        } catch (IOException endedMeanwhile) {
            return Optional.empty();
        }
    }

    void use(StartedMachine started) {
        disk = started.disk();
        current =
                new RunningMachine(started.machine(), new Runs(started.machine().agent()));
    }

    /** Fails the calls in flight at once. Needs no lock. */
    void disconnect(String reason) {
        Optional.ofNullable(starting).ifPresent(agent -> agent.disconnect(reason));
        running().ifPresent(machine -> machine.agent().disconnect(reason));
    }

    /** Ends the machine, if there is one, and unlocks its volumes. */
    void destroy(String reason) {
        RunningMachine ending = current;
        current = null;
        if (ending != null) {
            stopReason = reason;
            StartedMachine.destroy(ending.machine());
        }
        if (volumes != null) {
            volumes.release();
            volumes = null;
        }
    }
}
