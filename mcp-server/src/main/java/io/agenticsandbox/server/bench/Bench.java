package io.agenticsandbox.server.bench;

import io.agenticsandbox.Host;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.server.client.ServerCommand;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Runs the benchmarks that apply to the chosen runtime. */
public final class Bench {
    private final Settings settings;
    private final ServerCommand server;
    private final int rounds;

    private final Optional<Path> peers;

    /** The peers are the folder in which other sandboxes are installed, to be measured beside this one. */
    public Bench(Settings settings, ServerCommand server, int rounds, Optional<Path> peers) {
        this.peers = peers;
        this.settings = settings;
        this.server = server;
        this.rounds = rounds;
    }

    public BenchReport run(String only, Consumer<String> progress) throws IOException, InterruptedException {
        RuntimeKind runtime = Host.with(settings).chooseRuntime().runtime();
        BenchContext bench = new BenchContext(
                server.with("--runtime=" + runtime.label()), new Baselines(settings, progress), runtime, rounds, peers);
        List<Comparison> rows = new ArrayList<>();
        for (Map.Entry<String, Benchmark> benchmark : benchmarks().entrySet()) {
            if (Stream.of(only.split("\\|")).anyMatch(benchmark.getKey()::contains)) {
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
        benchmarks.put("run_code beside its peers", PeerBenchmark::measure);
        benchmarks.put("launcher to tools/list", LauncherBenchmark::measure);
        benchmarks.put("first result from the pool", StartBenchmarks::fromPool);
        benchmarks.put("first result with no pool", StartBenchmarks::withoutPool);
        benchmarks.put("100 ephemeral calls at once, with no pool", StartBenchmarks::hundredAtOnce);
        benchmarks.put("create and one command through E2B's SDK", E2bBenchmark::measure);
        benchmarks.put("first JavaScript result", StartBenchmarks::firstJavaScript);
        benchmarks.put("first result in a burst of 16 that drains the pool", StartBenchmarks::burst);
        benchmarks.put("first import of preloaded pandas and pyplot", StartBenchmarks::preloaded);
        benchmarks.put("first result from a restored VM", StartBenchmarks::restoredVm);
        benchmarks.put("first result from a pooled Pod", StartBenchmarks::pooledPod);
        benchmarks.put("40 ephemeral calls, two at a time", StartBenchmarks::sustained);
        benchmarks.put("work inside", InsideBenchmarks::measure);
        benchmarks.put("idle memory", MemoryBenchmark::measure);
        benchmarks.put("run_code beside 64 idle sandboxes", (name, bench) -> CallBenchmarks.among(64, 0, name, bench));
        benchmarks.put(
                "run_code beside 500 live sandboxes", (name, bench) -> CallBenchmarks.among(500, 5, name, bench));
        benchmarks.put("with 10,000 stored sandboxes", (name, bench) -> StoredBenchmarks.measure(10_000, name, bench));
        benchmarks.put("a workspace of 10,000 files, 200 MB", WorkspaceBenchmark::measure);
        benchmarks.put("changes diff among 100,000 files", WorkspaceBenchmark::diff);
        benchmarks.put("a download of 500 MB, on a 48 MB heap", DownloadBenchmark::measure);
        benchmarks.put("500 MB through a tunnel beside a stalled reader, on a 48 MB heap", TunnelBenchmark::measure);
        benchmarks.put("20,000 files with one changed", LayerBenchmarks::measure);
        benchmarks.put("a fork beside 20,000 untouched files", LayerBenchmarks::untouchedFiles);
        benchmarks.put("the disk that 100 children of a 200 MB parent add", LayerBenchmarks::diskOfChildren);
        benchmarks.put("16 children with 50 MB of files and a data frame", ForkBenchmarks::children);
        benchmarks.put("ephemeral runs from a prepared sandbox, on a 48 MB heap", ForkBenchmarks::throwaways);
        return benchmarks;
    }
}
