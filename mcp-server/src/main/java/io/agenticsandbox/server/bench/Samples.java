package io.agenticsandbox.server.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** The times that one job took. */
final class Samples {
    private final List<Double> millis = new ArrayList<>();

    void time(Job job) throws IOException, InterruptedException {
        long start = System.nanoTime();
        job.run();
        millis.add((System.nanoTime() - start) / 1e6);
    }

    int count() {
        return millis.size();
    }

    /** By nearest rank. */
    double percentile(int percent) {
        return millis.stream().sorted().toList().get((int) Math.ceil(millis.size() * percent / 100.0) - 1);
    }
}
