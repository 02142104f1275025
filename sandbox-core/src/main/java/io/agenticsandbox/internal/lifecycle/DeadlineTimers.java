package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.Lease;
import io.agenticsandbox.internal.lifecycle.model.Deadlines;
import io.agenticsandbox.internal.os.Scheduler;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one timer for each sandbox that has a deadline. When a timer fires, {@link Deadlines} recomputes what is due.
 * So a timer may safely fire early, and a call never has to reschedule a timer.
 */
final class DeadlineTimers {
    static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

    private static final Logger LOG = LoggerFactory.getLogger(DeadlineTimers.class);
    private static final int MAX_RETRY_DOUBLINGS = 4;

    private record Timer(Instant time, Future<?> task) {}

    private final Deadlines deadlines;
    private final Scheduler scheduler;
    private final MachineStopper stopper;

    /**
     * An entry changes under its sandbox's commit lock. It stays while its check runs, so that checks never overlap.
     */
    private final Map<SandboxController, Timer> timers = new ConcurrentHashMap<>();

    DeadlineTimers(Environment env, MachineStopper stopper) {
        this.deadlines = new Deadlines(env.settings());
        this.scheduler = env.scheduler();
        this.stopper = stopper;
    }

    /** The caller holds the commit lock. */
    void update(SandboxController sandbox) {
        Timer timer = timers.get(sandbox);
        if (sandbox.isDeleted() && timer != null) {
            timers.remove(sandbox);
            timer.task().cancel(false);
        }
        next(sandbox)
                .map(Deadlines.Deadline::time)
                .filter(time -> timer == null || time.isBefore(timer.time()))
                .ifPresent(time -> set(sandbox, time, time, 0));
    }

    /** An update replaces the timer only with a deadline before {@code replaceableBefore}. */
    private void set(SandboxController sandbox, Instant time, Instant replaceableBefore, int failures) {
        Future<?> task =
                scheduler.schedule(Duration.between(scheduler.instant(), time), () -> check(sandbox, failures));
        Timer replaced = timers.put(sandbox, new Timer(replaceableBefore, task));
        if (replaced != null) {
            replaced.task().cancel(false);
        }
    }

    private void check(SandboxController sandbox, int failures) {
        try {
            sandbox.runLocked(() -> timers.computeIfPresent(sandbox, (key, old) -> new Timer(Instant.MIN, old.task())));
            due(sandbox).ifPresent(deadline -> enforce(sandbox, deadline));
            sandbox.runLocked(() -> {
                timers.remove(sandbox);
                update(sandbox);
            });
        } catch (RuntimeException e) {
            // Retries, because a timer has no caller to retry the failed action.
            LOG.warn(
                    "{} has reached a deadline, and cannot be stopped or deleted yet: {}",
                    sandbox.id(),
                    e.getMessage());
            Duration pause = RETRY_PAUSE.multipliedBy(1L << Math.min(failures, MAX_RETRY_DOUBLINGS));
            sandbox.runLocked(() -> set(sandbox, scheduler.instant().plus(pause), Instant.MIN, failures + 1));
        }
    }

    private void enforce(SandboxController sandbox, Deadlines.Deadline deadline) {
        if (deadline.action() == Deadlines.Action.DELETE) {
            sandbox.deleteIf(() -> due(sandbox)
                    .filter(again -> again.action() == Deadlines.Action.DELETE)
                    .map(Deadlines.Deadline::reason));
            return;
        }
        // Children first: if one cannot be stopped, the deadline still stands and is tried again.
        List<SandboxController> members =
                deadline.action() == Deadlines.Action.STOP_TREE ? sandbox.tree().reversed() : List.of(sandbox);
        for (SandboxController member : members) {
            member.machine.lock.lock();
            try {
                if (due(sandbox)
                        .filter(again -> again.action() == deadline.action())
                        .isPresent()) {
                    stopper.stopIfRunning(
                            member,
                            (member.equals(sandbox) ? "" : "was stopped when an ancestor ") + deadline.reason(),
                            deadline.action() == Deadlines.Action.STOP);
                }
            } finally {
                member.machine.lock.unlock();
            }
        }
    }

    /** Runs under the commit lock, so that it sees a longer timeout that is being stored. */
    private Optional<Deadlines.Deadline> due(SandboxController sandbox) {
        return sandbox.locked(() -> next(sandbox)
                .filter(deadline -> deadline.action() != Deadlines.Action.RECHECK
                        && !deadline.time().isAfter(scheduler.instant())));
    }

    private Optional<Deadlines.Deadline> next(SandboxController sandbox) {
        if (sandbox.isClosed()) {
            return Optional.empty();
        }
        boolean isPreserved = false;
        Instant leaseEnd = Instant.MIN;
        for (SandboxController member : sandbox.tree()) {
            Lease lease = member.status().lease();
            isPreserved |= member.spec().preserve();
            if (lease != null && lease.expiresAt().isAfter(leaseEnd)) {
                leaseEnd = lease.expiresAt();
            }
        }
        return deadlines.next(
                sandbox.spec(), sandbox.status(), sandbox.activity.use(isPreserved, leaseEnd), scheduler.instant());
    }
}
