package io.agenticsandbox.internal.gateway.bridge.nats;

import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Deliver;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** What waits for one connection. Only its own thread ever waits for the guest, and what does not fit is dropped. */
final class Outbox {
    /** Roughly the heap that a waiting message takes beside its bytes, so that empty ones are bounded too. */
    static final int OVERHEAD = 256;

    private static final Duration PARTING = Duration.ofSeconds(5);

    /** A message, then the PONGs that were asked for after it. A count takes no more room however often a guest pings. */
    private static final class Entry {
        final @Nullable Deliver message;
        long pongs;

        Entry(@Nullable Deliver message) {
            this.message = message;
        }
    }

    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();
    private final Deque<Entry> waiting = new ArrayDeque<>();
    private final CountDownLatch ended = new CountDownLatch(1);
    private final Permits ofConnection;
    private final Permits ofSandbox;
    private final Runnable lossReport;
    private final AtomicBoolean lossReported = new AtomicBoolean();
    private volatile boolean closed;

    private Outbox(Permits ofConnection, Permits ofSandbox, Runnable lossReport) {
        this.ofConnection = ofConnection;
        this.ofSandbox = ofSandbox;
        this.lossReport = lossReport;
    }

    static Outbox start(Broker.Receiver receiver, Permits ofConnection, Permits ofSandbox, Runnable lossReport) {
        Outbox outbox = new Outbox(ofConnection, ofSandbox, lossReport);
        Thread.startVirtualThread(() -> outbox.sendAll(receiver));
        return outbox;
    }

    /** False if there is no room. */
    boolean offer(Deliver message) {
        lock.lock();
        try {
            if (closed || !reserve(sizeOf(message))) {
                return false;
            }
            waiting.add(new Entry(message));
            changed.signal();
            return true;
        } finally {
            lock.unlock();
        }
    }

    void addPong() {
        lock.lock();
        try {
            if (waiting.isEmpty()) {
                waiting.add(new Entry(null));
            }
            waiting.getLast().pongs++;
            changed.signal();
        } finally {
            lock.unlock();
        }
    }

    /** Reports once, until the guest has caught up. */
    void noteLoss() {
        if (!closed && lossReported.compareAndSet(false, true)) {
            lossReport.run();
        }
    }

    /** Gives the guest a moment for the rest: one that has ended its output may still be reading. */
    void close() {
        lock.lock();
        try {
            closed = true;
            changed.signal();
        } finally {
            lock.unlock();
        }
        try {
            boolean unused = ended.await(PARTING.toMillis(), TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        discard();
    }

    private void sendAll(Broker.Receiver receiver) {
        try {
            for (Entry entry = next(); entry != null; entry = next()) {
                send(entry, receiver);
            }
        } catch (IOException guestLeft) {
            // Its session ends the link, after reading what it published last.
        } finally {
            discard();
            ended.countDown();
        }
    }

    private void send(Entry entry, Broker.Receiver receiver) throws IOException {
        try {
            if (entry.message != null) {
                receiver.deliver(entry.message);
            }
        } finally {
            release(entry);
        }
        for (long sent = 0; sent < entry.pongs; sent++) {
            receiver.pong();
        }
    }

    private @Nullable Entry next() {
        lock.lock();
        try {
            while (waiting.isEmpty() && !closed) {
                lossReported.set(false);
                changed.awaitUninterruptibly();
            }
            return waiting.poll();
        } finally {
            lock.unlock();
        }
    }

    private void discard() {
        lock.lock();
        try {
            closed = true;
            waiting.forEach(this::release);
            waiting.clear();
        } finally {
            lock.unlock();
        }
    }

    private boolean reserve(long size) {
        if (!ofConnection.tryTake(size)) {
            return false;
        }
        if (!ofSandbox.tryTake(size)) {
            ofConnection.giveBack(size);
            return false;
        }
        return true;
    }

    private void release(Entry entry) {
        if (entry.message != null) {
            ofConnection.giveBack(sizeOf(entry.message));
            ofSandbox.giveBack(sizeOf(entry.message));
        }
    }

    private static long sizeOf(Deliver message) {
        return (long) OVERHEAD
                + message.subject().length()
                + message.subscription().length()
                + message.replyTo().length()
                + message.content().headers().length
                + message.content().payload().length;
    }
}
