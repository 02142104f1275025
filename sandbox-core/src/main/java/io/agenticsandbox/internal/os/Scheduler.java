package io.agenticsandbox.internal.os;

import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.Future;

/** Provides the time and schedules delayed tasks. Tests replace it, so that they never wait. */
public interface Scheduler extends InstantSource {
    /** Runs the task on a thread of its own, unless the result is cancelled first. */
    Future<?> schedule(Duration delay, Runnable task);

    void sleep(Duration time) throws InterruptedException;

    static Scheduler system() {
        return new SystemScheduler();
    }
}
