package io.agenticsandbox.server.bench;

import java.io.IOException;
import java.util.List;

/** One kind of work, measured against one or more baselines. */
interface Benchmark {
    List<Comparison> measure(String name, BenchContext bench) throws IOException, InterruptedException;
}
