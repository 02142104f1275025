package io.agenticsandbox.server.bench;

import java.io.IOException;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Work to time, which fails if its answer is wrong. */
interface Job {
    void run() throws IOException, InterruptedException;

    static void runMany(int count, int atOnce, Job job) throws IOException, InterruptedException {
        try (ExecutorService threads = Executors.newFixedThreadPool(atOnce)) {
            Callable<Boolean> one = () -> {
                job.run();
                return true;
            };
            for (Future<Boolean> outcome : threads.invokeAll(Collections.nCopies(count, one))) {
                outcome.get();
            }
        } catch (ExecutionException e) {
            throw new IOException(e.getCause());
        }
    }
}
