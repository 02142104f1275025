package io.agenticsandbox.internal.runtime.pool;

import static io.agenticsandbox.ErrorCode.NOT_READY;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Statistics;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.os.Threads;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Started, never-used sandboxes of one configuration.
 *
 * <p>The pool holds starts, finished or not, and every take begins a new one. A caller who finds none finished waits
 * for the oldest, and a burst of takes starts that many sandboxes in parallel. Each such miss raises the pool's size
 * by one, up to its ceiling. Each idle period without a take halves the excess over its floor. Only a take begins a
 * start, so a failing runtime is not retried in a loop. The lock guards only the queue and the size.
 */
public final class WarmPool implements AutoCloseable {
    /** A refill competes for the processor with the first call of the sandbox that it replaces. */
    private static final Duration REFILL_DELAY = Duration.ofMillis(15);

    /** An older ping does not show reliably that the sandbox is still alive. */
    private static final Duration MAX_PING_AGE = Duration.ofMillis(20);

    private record Ping(StartedMachine target, long sentAtNanos, CompletableFuture<Boolean> answer) {}

    private final int floor;
    private final int ceiling;
    private final Duration quietTime;
    private final Callable<StartedMachine> starter;
    private final Deque<CompletableFuture<StartedMachine>> starts = new ArrayDeque<>();
    private final Set<CompletableFuture<?>> discards = ConcurrentHashMap.newKeySet();
    private final AtomicLong hits = new AtomicLong();
    private final AtomicLong misses = new AtomicLong();
    private volatile @Nullable Ping earlyPing;
    private int size;
    private boolean wasTaken;
    private boolean wasReady;
    private boolean closed;

    public WarmPool(int floor, int ceiling, Duration quietTime, Callable<StartedMachine> starter) {
        this.floor = floor;
        this.ceiling = ceiling;
        this.size = floor;
        this.quietTime = quietTime;
        this.starter = starter;
    }

    public synchronized void fill() {
        while (starts.size() < size && !closed) {
            starts.add(Threads.inBackground(starter));
        }
    }

    /** Pings the sandbox that the next take will get, so that it wakes while the caller stores its row. */
    public synchronized void pingNext() {
        for (CompletableFuture<StartedMachine> start : starts) {
            if (start.state() == Future.State.SUCCESS) {
                StartedMachine next = start.resultNow();
                earlyPing = new Ping(next, System.nanoTime(), Threads.inBackground(() -> ping(next)));
                return;
            }
        }
    }

    /** Starts are bounded and must not be left half done, so this waits through an interrupt. */
    public StartedMachine take() {
        for (int tries = 0; tries < ceiling; tries++) {
            CompletableFuture<StartedMachine> start = next();
            boolean waited = !start.isDone();
            try {
                StartedMachine started = Threads.awaitUninterruptibly(start);
                if (waited || answers(started)) {
                    count(waited);
                    return started;
                }
                discard(start);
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
        synchronized (this) {
            closed = true;
            starts.forEach(this::discard);
            starts.clear();
        }
        discards.forEach(CompletableFuture::join);
    }

    @SuppressWarnings("ReferenceEquality") // A start is itself and no other.
    private synchronized CompletableFuture<StartedMachine> next() {
        fill();
        if (closed) {
            throw new SandboxException(NOT_READY, "The server is shutting down. Connect again.");
        }
        CompletableFuture<StartedMachine> chosen =
                starts.stream().filter(Future::isDone).findFirst().orElse(starts.getFirst());
        starts.removeIf(start -> start == chosen);
        addStart(chosen.isDone());
        return chosen;
    }

    private void addStart(boolean canWait) {
        starts.add(Threads.inBackground(() -> {
            if (canWait) {
                Thread.sleep(REFILL_DELAY);
            }
            return starter.call();
        }));
    }

    /**
     * Counts a hit or miss. A miss on a server's first call does not grow the pool, as it does not indicate demand.
     */
    private synchronized void count(boolean missed) {
        (missed ? misses : hits).incrementAndGet();
        wasTaken = true;
        if (missed && wasReady && size < ceiling && !closed) {
            if (size++ == floor) {
                Thread.startVirtualThread(this::shrinkWhenQuiet);
            }
            addStart(true);
        }
        wasReady = true;
    }

    /** Runs only while the pool is above its floor, so an idle server has no timer. */
    private void shrinkWhenQuiet() {
        try {
            do {
                Thread.sleep(quietTime);
            } while (shrink());
        } catch (InterruptedException nobodyDoes) {
            Thread.currentThread().interrupt();
        }
    }

    /** False once it is at its floor. */
    private synchronized boolean shrink() {
        size = wasTaken ? size : floor + (size - floor) / 2;
        wasTaken = false;
        while (starts.size() > size) {
            discard(starts.removeLast());
        }
        return size > floor && !closed;
    }

    private void discard(CompletableFuture<StartedMachine> start) {
        discards.removeIf(Future::isDone);
        discards.add(start.thenAcceptAsync(StartedMachine::discard, Thread::startVirtualThread)
                .exceptionally(neverStarted -> null));
    }

    /** Pings the sandbox, because a pooled sandbox can die shortly before its channel closes. */
    private boolean answers(StartedMachine started) throws ExecutionException {
        Ping early = earlyPing;
        if (early != null
                && early.target().equals(started)
                && System.nanoTime() - early.sentAtNanos() < MAX_PING_AGE.toNanos()) {
            return Threads.awaitUninterruptibly(early.answer());
        }
        return ping(started);
    }

    private static boolean ping(StartedMachine started) {
        try {
            started.machine().agent().call(Agent.request("ping"));
            return true;
        } catch (SandboxException e) {
            return false;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return true;
        }
    }
}
