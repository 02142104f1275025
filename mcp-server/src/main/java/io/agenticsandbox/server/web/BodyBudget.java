package io.agenticsandbox.server.web;

import java.time.Duration;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** Bounds the bytes of all large request bodies in flight, so that together they cannot exhaust the heap. */
public final class BodyBudget {
    /** While it is parsed, a body takes five times its size. The rest is left for other work. */
    private static final int HEAP_BYTES_PER_BODY_BYTE = 7;

    private static final Duration DEFAULT_WAIT = Duration.ofSeconds(30);

    private final long capacity;
    private final Duration maxWait;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition released = lock.newCondition();
    private long reserved;
    private boolean aHolderWaits;

    public BodyBudget(long capacity, Duration maxWait) {
        this.capacity = capacity;
        this.maxWait = maxWait;
    }

    public static BodyBudget ofHeap() {
        return new BodyBudget(Runtime.getRuntime().maxMemory() / HEAP_BYTES_PER_BODY_BYTE, DEFAULT_WAIT);
    }

    public RequestBody newBody() {
        return new RequestBody(this);
    }

    long capacity() {
        return capacity;
    }

    /**
     * Waits for room in the budget, and returns false on timeout. Only one caller that already holds bytes may wait,
     * because two such callers could deadlock.
     */
    boolean reserve(long bytes, boolean isHolder) {
        lock.lock();
        try {
            boolean fits = reserved + bytes <= capacity || (!(isHolder && aHolderWaits) && awaitRoom(bytes, isHolder));
            reserved += fits ? bytes : 0;
            return fits;
        } finally {
            lock.unlock();
        }
    }

    void release(long bytes) {
        lock.lock();
        try {
            reserved -= bytes;
            released.signalAll();
        } finally {
            lock.unlock();
        }
    }

    private boolean awaitRoom(long bytes, boolean isHolder) {
        aHolderWaits |= isHolder;
        try {
            for (long left = maxWait.toNanos(); reserved + bytes > capacity && left > 0; ) {
                left = released.awaitNanos(left);
            }
            return reserved + bytes <= capacity;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        } finally {
            aHolderWaits &= !isHolder;
        }
    }
}
