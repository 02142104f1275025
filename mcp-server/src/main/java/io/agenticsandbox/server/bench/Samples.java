package io.agenticsandbox.server.bench;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The times that one job took in milliseconds, or other measurements of it. */
final class Samples {
    private final List<Double> millis = Collections.synchronizedList(new ArrayList<>());

    void time(Job job) throws IOException, InterruptedException {
        long start = System.nanoTime();
        job.run();
        millis.add((System.nanoTime() - start) / 1e6);
    }

    Samples add(double value) {
        millis.add(value);
        return this;
    }

    int count() {
        return millis.size();
    }

    /** By nearest rank. */
    double percentile(int percent) {
        return millis.stream().sorted().toList().get((int) Math.ceil(millis.size() * percent / 100.0) - 1);
    }
}
