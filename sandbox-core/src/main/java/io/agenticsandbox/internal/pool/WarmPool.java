package io.agenticsandbox.internal.pool;

import static io.agenticsandbox.ErrorCode.NOT_READY;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Statistics;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.system.Threads;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Started, never-used sandboxes of one shape.
 *
 * <p>The pool holds starts, finished or not, and every take adds one. So a caller who finds none finished waits for
 * the oldest instead of beginning another, and a burst starts as many in parallel as it takes. Nothing but a take
 * begins a start, so a runtime that fails is not tried in a loop. The lock guards only the queue.
 */
public final class WarmPool implements AutoCloseable {
    /** A refill competes for the processor with the first call of the sandbox that it replaces. */
    private static final Duration REFILL_DELAY = Duration.ofMillis(15);

    private final int size;
    private final Callable<Started> starter;
    private final Deque<CompletableFuture<Started>> starts = new ArrayDeque<>();
    private final AtomicLong hits = new AtomicLong();
    private final AtomicLong misses = new AtomicLong();
    private boolean closed;

    public WarmPool(int size, Callable<Started> starter) {
        this.size = size;
        this.starter = starter;
    }

    public synchronized void fill() {
        while (starts.size() < size && !closed) {
            starts.add(Threads.inBackground(starter));
        }
    }

    /** Starts are bounded and must not be left half done, so this waits through an interrupt. */
    public Started take() {
        for (int tries = 0; tries < size; tries++) {
            CompletableFuture<Started> start = next();
            boolean waited = !start.isDone();
            try {
                Started started = Threads.awaitUninterruptibly(start);
                if (waited || answers(started)) {
                    (waited ? misses : hits).incrementAndGet();
                    return started;
                }
                Thread.startVirtualThread(started::discard);
            } catch (ExecutionException e) {
                if (waited) {
                    break; // One more try follows. An old failure says nothing about now, and does not count.
                }
            }
        }
        misses.incrementAndGet();
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(starter));
        } catch (ExecutionException e) {
            throw Threads.failureOf(e);
        }
    }

    public synchronized Statistics.Pool statistics(String image) {
        return new Statistics.Pool(
                image,
                (int) starts.stream()
                        .filter(start -> start.state() == Future.State.SUCCESS)
                        .count(),
                hits.get(),
                misses.get());
    }

    /** Returns when the pool's sandboxes are gone. */
    @Override
    public void close() {
        List<CompletableFuture<?>> discards = new ArrayList<>();
        synchronized (this) {
            closed = true;
            starts.forEach(start -> discards.add(start.thenAcceptAsync(Started::discard, Thread::startVirtualThread)));
            starts.clear();
        }
        discards.forEach(discard -> discard.exceptionally(neverStarted -> null).join());
    }

    @SuppressWarnings("ReferenceEquality") // A start is itself and no other.
    private synchronized CompletableFuture<Started> next() {
        fill();
        if (closed) {
            throw new SandboxException(NOT_READY, "The server is shutting down. Connect again.");
        }
        CompletableFuture<Started> chosen =
                starts.stream().filter(Future::isDone).findFirst().orElse(starts.getFirst());
        starts.removeIf(start -> start == chosen);
        boolean othersReady = starts.stream().anyMatch(Future::isDone);
        starts.add(Threads.inBackground(() -> {
            if (othersReady) {
                Thread.sleep(REFILL_DELAY);
            }
            return starter.call();
        }));
        return chosen;
    }

    /** A sandbox can die while it waits, a moment before its channel shows it. */
    private static boolean answers(Started started) {
        try {
            started.machine().agent().call(Agent.request("warm_up"));
            return true;
        } catch (SandboxException e) {
            return false;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return true;
        }
    }
}
