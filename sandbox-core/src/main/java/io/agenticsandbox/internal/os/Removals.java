package io.agenticsandbox.internal.os;

import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Removes unused resources, and retries a failed removal in the background. A restarting engine or a full disk causes
 * only temporary failures, and a server may run for months before its sweep.
 */
public final class Removals {
    private static final Logger LOG = LoggerFactory.getLogger(Removals.class);
    private static final Duration FIRST_PAUSE = Duration.ofMillis(250);
    private static final Duration MAX_PAUSE = Duration.ofSeconds(30);
    /** Retries for about an hour. The server's sweep removes whatever is left after that. */
    private static final int REPEATS = 128;

    private static final Set<Future<?>> UNDER_WAY = ConcurrentHashMap.newKeySet();

    private Removals() {}

    /** Runs a removal in the background, so that the caller does not wait. */
    @SuppressWarnings("UndefinedEquals") // A CompletableFuture is equal only to itself.
    public static void inBackground(Runnable removal) {
        CompletableFuture<Void> work = CompletableFuture.runAsync(removal, Thread::startVirtualThread);
        UNDER_WAY.add(work);
        var unused = work.whenComplete((done, failure) -> {
            UNDER_WAY.remove(work);
            if (failure != null) {
                LOG.warn("A removal failed: {}", failure.toString());
            }
        });
    }

    /**
     * Waits for background removals at shutdown. The sweep finds what this server created, but not what it took over.
     */
    public static void awaitThoseInBackground() {
        for (Future<?> work : UNDER_WAY) {
            try {
                Threads.awaitUninterruptibly(work);
            } catch (ExecutionException logged) {
                // The next start tries again.
            }
        }
    }

    /** Returns after the first try, and never fails. The step must be safe to repeat at any later time. */
    public static void tryAndRetry(String what, Threads.Step removal) {
        try {
            Threads.finish(removal);
        } catch (IOException e) {
            LOG.warn("{} could not be removed, which will be tried again: {}", what, e.toString());
            repeat(what, removal);
        }
    }

    /** Retries a removal whose first attempt has failed. */
    public static void repeat(String what, Threads.Step removal) {
        Thread.startVirtualThread(() -> {
            Duration pause = FIRST_PAUSE;
            for (int repeat = 1; repeat <= REPEATS; repeat++) {
                try {
                    Thread.sleep(pause);
                    Threads.finish(removal);
                    return;
                } catch (IOException e) {
                    LOG.debug("{} could not be removed: {}", what, e.toString());
                } catch (InterruptedException e) {
                    break;
                }
                pause = Duration.ofMillis(Math.min(2 * pause.toMillis(), MAX_PAUSE.toMillis()));
            }
            LOG.warn("{} stays until the server ends or starts again.", what);
        });
    }
}
