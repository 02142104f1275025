package io.agenticsandbox.internal.os;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;

/** Lets threads wait for a condition on state that they do not lock. */
public final class ChangeSignal {
    /** Some changes send no signal, such as the death of a machine. */
    private static final long RECHECK_NANOS = Duration.ofMillis(50).toNanos();

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();

    public void signal() {
        lock.lock();
        try {
            changed.signalAll();
        } finally {
            lock.unlock();
        }
    }

    /** Returns false if the time ran out. The condition must not block. */
    public boolean await(BooleanSupplier condition, Duration timeout) throws InterruptedException {
        lock.lockInterruptibly();
        try {
            long left = TimeUnit.NANOSECONDS.convert(timeout);
            while (!condition.getAsBoolean()) {
                if (left <= 0) {
                    return false;
                }
                long pause = Math.min(left, RECHECK_NANOS);
                left -= pause - changed.awaitNanos(pause);
            }
            return true;
        } finally {
            lock.unlock();
        }
    }
}
