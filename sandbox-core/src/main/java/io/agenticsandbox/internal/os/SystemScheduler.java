package io.agenticsandbox.internal.os;

import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** The system's clock, with one timer thread for the whole process. */
final class SystemScheduler implements Scheduler {
    /** A holder class, because under stdio nothing expires by default and the thread is never needed. */
    private static final class Timer {
        static final ScheduledThreadPoolExecutor EXECUTOR =
                new ScheduledThreadPoolExecutor(1, Threads.platform("timer"));

        static {
            EXECUTOR.setRemoveOnCancelPolicy(true);
        }
    }

    @Override
    public Instant instant() {
        return Instant.now();
    }

    @Override
    public Future<?> schedule(Duration delay, Runnable task) {
        return Timer.EXECUTOR.schedule(
                () -> Thread.startVirtualThread(task), TimeUnit.NANOSECONDS.convert(delay), TimeUnit.NANOSECONDS);
    }

    @Override
    public void sleep(Duration time) throws InterruptedException {
        Thread.sleep(time);
    }
}
