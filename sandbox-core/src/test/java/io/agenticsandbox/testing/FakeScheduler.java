package io.agenticsandbox.testing;

import io.agenticsandbox.internal.os.Scheduler;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** A clock that moves only when a test says so. Due tasks run on the test's thread. */
public final class FakeScheduler implements Scheduler {
    private record Task(Instant time, FutureTask<?> work) {}

    private final PriorityQueue<Task> tasks = new PriorityQueue<>(Comparator.comparing(Task::time));
    private Instant now = Instant.parse("2030-01-01T00:00:00Z");

    /** Each reading is a nanosecond later, so that events keep their order. */
    @Override
    public synchronized Instant instant() {
        now = now.plusNanos(1);
        return now;
    }

    @Override
    public synchronized Future<?> schedule(Duration delay, Runnable task) {
        FutureTask<?> work = new FutureTask<>(task, true);
        tasks.add(new Task(now.plus(delay), work));
        return work;
    }

    /** Returns at once, so that retries take no time. */
    @Override
    public void sleep(Duration time) {}

    public void advance(Duration time) throws InterruptedException, ExecutionException {
        Instant end = instant().plus(time);
        for (FutureTask<?> due = next(end); due != null; due = next(end)) {
            due.run();
            if (!due.isCancelled()) {
                due.get();
            }
        }
    }

    /** Moves the clock as if the timer thread were late. */
    public synchronized void advanceWithoutTimers(Duration time) {
        now = now.plus(time);
    }

    private synchronized FutureTask<?> next(Instant end) {
        Task task = tasks.isEmpty() || tasks.peek().time().isAfter(end) ? null : tasks.remove();
        now = Collections.max(List.of(now, task == null ? end : task.time()));
        return task == null ? null : task.work();
    }
}
