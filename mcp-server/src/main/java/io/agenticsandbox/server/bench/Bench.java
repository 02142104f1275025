package io.agenticsandbox.server.bench;

import io.agenticsandbox.Host;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.server.client.ServerCommand;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Runs the benchmarks that apply to the chosen runtime. */
public final class Bench {
    private final Settings settings;
    private final ServerCommand server;
    private final int rounds;

    public Bench(Settings settings, ServerCommand server, int rounds) {
        this.settings = settings;
        this.server = server;
        this.rounds = rounds;
    }

    public BenchReport run(String only, Consumer<String> progress) throws IOException, InterruptedException {
        RuntimeKind runtime = Host.with(settings).chooseRuntime().runtime();
        Workbench bench = new Workbench(
                server.with("--runtime=" + runtime.label()), new Baselines(settings, progress), runtime, rounds);
        List<Comparison> rows = new ArrayList<>();
        for (Map.Entry<String, Benchmark> benchmark : benchmarks().entrySet()) {
            if (benchmark.getKey().contains(only)) {
                progress.accept("Measuring: " + benchmark.getKey());
                rows.addAll(benchmark.getValue().measure(benchmark.getKey(), bench));
            }
        }
        if (rows.isEmpty()) {
            throw new InvalidValueException("No benchmark for this runtime has that in its name. They are: "
                    + String.join("; ", benchmarks().keySet()));
        }
        return new BenchReport(runtime.label(), rows);
    }

    private static Map<String, Benchmark> benchmarks() {
        Map<String, Benchmark> benchmarks = new LinkedHashMap<>();
        benchmarks.put("run_code in a live sandbox", CallBenchmarks::liveCode);
        benchmarks.put("exec true in a live sandbox", CallBenchmarks::liveCommand);
        benchmarks.put("first result from the pool", CallBenchmarks::fromPool);
        benchmarks.put("run_code beside 64 idle sandboxes", CallBenchmarks::amongIdle);
        benchmarks.put("first result from a restored VM", CallBenchmarks::restoredVm);
        benchmarks.put("a workspace of 10,000 files, 200 MB", WorkspaceBenchmark::measure);
        benchmarks.put("a download of 500 MB, on a 48 MB heap", DownloadBenchmark::measure);
        benchmarks.put("16 children with 50 MB of files and a data frame", ForkBenchmarks::children);
        benchmarks.put("ephemeral runs from a prepared sandbox, on a 48 MB heap", ForkBenchmarks::throwaways);
        return benchmarks;
    }
}
