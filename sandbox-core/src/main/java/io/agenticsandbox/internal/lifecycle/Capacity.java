package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.lifecycle.model.Deadlines;
import io.agenticsandbox.internal.lifecycle.model.FairShare;
import io.agenticsandbox.schema.Quantities;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The slots of --max-sandboxes. A sandbox takes one before its machine starts, and frees it when the machine is gone.
 * When all are taken, {@link FairShare} picks a machine to stop. All tenants share the lock, so no I/O happens under
 * it.
 */
final class Capacity {
    private static final Logger LOG = LoggerFactory.getLogger(Capacity.class);

    /** Waiters poll, because a sandbox becomes idle without a signal. That keeps the end of a call off this lock. */
    private static final long RECHECK_NANOS = Duration.ofMillis(10).toNanos();

    /** One sandbox that waits for a slot. */
    private static final class Waiter {
        final SandboxController sandbox;
        final Set<SandboxController> unstoppable = new HashSet<>();
        long nanosLeft;

        Waiter(SandboxController sandbox, Duration patience) {
            this.sandbox = sandbox;
            this.nanosLeft = patience.toNanos();
        }
    }

    private final Settings settings;
    private final InstantSource clock;
    private final Quotas quotas;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition freed = lock.newCondition();
    private final Set<SandboxController> holders = new HashSet<>();
    private final Set<SandboxController> waiting = new LinkedHashSet<>();

    /** Maps each sandbox that is being evicted to the sandbox that gets its slot. */
    private final Map<SandboxController, SandboxController> successors = new HashMap<>();

    Capacity(Settings settings, InstantSource clock, Quotas quotas) {
        this.settings = settings;
        this.clock = clock;
        this.quotas = quotas;
    }

    /**
     * Waits up to --queue-timeout for a slot. The caller holds the sandbox's machine lock.
     *
     * @param evict stops another sandbox's machine, whose lock is held meanwhile
     */
    void take(SandboxController sandbox, Consumer<SandboxController> evict) throws InterruptedException {
        Waiter waiter = new Waiter(sandbox, settings.queueTimeout());
        for (SandboxController victim = awaitSlotOrVictim(waiter); victim != null; victim = awaitSlotOrVictim(waiter)) {
            try {
                evict.accept(victim);
            } catch (SandboxException e) {
                LOG.warn("{} could not be stopped to make room: {}", victim.id(), e.getMessage());
            } finally {
                waiter.unstoppable.add(victim);
                endEviction(victim);
            }
        }
    }

    /** Does nothing if the sandbox has no slot. */
    void free(SandboxController sandbox) {
        lock.lock();
        try {
            if (holders.remove(sandbox)) {
                Optional.ofNullable(successors.remove(sandbox)).ifPresent(holders::add);
                freed.signalAll();
            }
        } finally {
            lock.unlock();
        }
    }

    /** Returns null once the waiter has a slot. Otherwise the victim's machine lock is held. */
    private @Nullable SandboxController awaitSlotOrVictim(Waiter waiter) throws InterruptedException {
        SandboxController sandbox = waiter.sandbox;
        lock.lockInterruptibly();
        try {
            waiting.add(sandbox);
            while (!holders.contains(sandbox)) {
                sandbox.requireUsable();
                quotas.admitMachine(sandbox, other -> holders.contains(other) || successors.containsValue(other));
                int free = settings.maxSandboxes() - holders.size();
                int ahead = free >= waiting.size() ? 0 : waitersAheadOf(sandbox);
                if (ahead < free) {
                    holders.add(sandbox);
                    break;
                }
                boolean hasWaitedLong =
                        waiter.nanosLeft <= settings.queueTimeout().toNanos() / 2;
                // A deleted sandbox's slot is about to be free, so stopping another machine would be needless.
                long leaving =
                        holders.stream().filter(SandboxController::isDeleted).count();
                SandboxController victim =
                        ahead >= free + leaving || hasWaitedLong ? lockVictim(waiter, hasWaitedLong) : null;
                if (victim != null) {
                    successors.put(victim, sandbox);
                    return victim;
                }
                if (waiter.nanosLeft <= 0) {
                    throw stayedBusy();
                }
                long pause = Math.min(waiter.nanosLeft, RECHECK_NANOS * waiting.size());
                waiter.nanosLeft -= pause - freed.awaitNanos(pause);
            }
            return null;
        } finally {
            waiting.remove(sandbox);
            lock.unlock();
        }
    }

    private SandboxException stayedBusy() {
        return new SandboxException(
                QUOTA_EXCEEDED,
                "All " + settings.maxSandboxes() + " sandboxes stayed busy for "
                        + Quantities.formatDuration(settings.queueTimeout())
                        + ". Call again when others have ended, or ask the operator to raise --max-sandboxes.");
    }

    /** The tenant with the fewest slots comes first, and within a tenant the longest wait. */
    private int waitersAheadOf(SandboxController sandbox) {
        Map<String, Integer> slots = slotsByTenant();
        int own = slots.getOrDefault(tenantOf(sandbox), 0);
        int ahead = 0;
        boolean isEarlier = true;
        for (SandboxController other : waiting) {
            isEarlier &= !other.equals(sandbox);
            int theirs = slots.getOrDefault(tenantOf(other), 0);
            if (theirs < own || (theirs == own && isEarlier)) {
                ahead++;
            }
        }
        return ahead;
    }

    private @Nullable SandboxController lockVictim(Waiter waiter, boolean hasWaitedLong) {
        Instant now = clock.instant();
        Map<String, Integer> slots = slotsByTenant();
        waiting.forEach(one -> slots.putIfAbsent(tenantOf(one), 0));
        List<FairShare.Candidate<SandboxController>> candidates = holders.stream()
                .filter(one -> !one.isDeleted() && !successors.containsKey(one) && !waiter.unstoppable.contains(one))
                .map(one -> candidate(one, now))
                .toList();
        for (SandboxController victim : new FairShare(settings.maxSandboxes(), slots)
                .victims(tenantOf(waiter.sandbox), candidates, hasWaitedLong)) {
            if (!victim.machine.lock.isHeldByCurrentThread() && victim.machine.lock.tryLock()) {
                return victim;
            }
        }
        return null;
    }

    private void endEviction(SandboxController victim) {
        lock.lock();
        try {
            successors.remove(victim);
        } finally {
            lock.unlock();
            victim.machine.lock.unlock();
        }
    }

    /** Counts each tenant's slots. A slot that is being handed over counts for its next holder. */
    private Map<String, Integer> slotsByTenant() {
        Map<String, Integer> slots = new HashMap<>();
        holders.forEach(one -> slots.merge(tenantOf(successors.getOrDefault(one, one)), 1, Integer::sum));
        return slots;
    }

    private static FairShare.Candidate<SandboxController> candidate(SandboxController sandbox, Instant now) {
        Deadlines.Use use = sandbox.activity.use(false, Instant.MIN);
        FairShare.Load load = sandbox.activity.callers() > 0
                ? FairShare.Load.IN_CALL
                : use.isHeld() ? FairShare.Load.BACKGROUND : FairShare.Load.IDLE;
        return new FairShare.Candidate<>(
                sandbox,
                tenantOf(sandbox),
                load,
                Duration.between(use.idleSince(), now),
                use.isUnclaimed(),
                sandbox.status().activeLease(now).isPresent());
    }

    private static String tenantOf(SandboxController sandbox) {
        return sandbox.spec().tenant().name();
    }
}
