package io.agenticsandbox.server.bench;

import io.agenticsandbox.Isolation;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The time until a fresh sandbox's first result. */
final class StartBenchmarks {
    private static final int WARM_UP_STARTS = 30;
    private static final int BURST = 16;
    private static final int SUSTAINED = 40;
    private static final int FAN_OUT = 100;
    private static final String IMPORT = "import pandas, matplotlib.pyplot; print(6 * 7)";

    private StartBenchmarks() {}

    static List<Comparison> fromPool(String name, BenchContext bench) throws IOException, InterruptedException {
        List<Baselines.Baseline> baselines =
                List.of(bench.baselines().python(), bench.baselines().dockerRun());
        try (ToolClient client = new ToolClient(bench.server().with("--max-pool=0"))) {
            return bench.compare(name, warmed(client, bench), 1, () -> Thread.sleep(refill(bench)), baselines);
        }
    }

    static List<Comparison> withoutPool(String name, BenchContext bench) throws IOException, InterruptedException {
        Baselines.Baseline baseline = bench.runtime() == RuntimeKind.BUBBLEWRAP
                ? bench.baselines().bubblewrap()
                : bench.baselines().dockerRun();
        try (ToolClient client = new ToolClient(bench.server().with("--pool=0"))) {
            return bench.compare(
                    name,
                    warmed(client, bench),
                    1,
                    () -> Thread.sleep(refill(bench)),
                    List.of(baseline, bench.baselines().python()));
        }
    }

    static List<Comparison> hundredAtOnce(String name, BenchContext bench) throws IOException, InterruptedException {
        Baselines.Baseline one = bench.baselines().python();
        try (ToolClient client = new ToolClient(bench.server().with("--pool=0", "--max-sandboxes=" + FAN_OUT))) {
            Job first = warmed(client, bench);
            return bench.withRounds(Math.min(bench.rounds(), 5))
                    .compare(
                            name,
                            () -> Job.runMany(FAN_OUT, FAN_OUT, first),
                            1,
                            () -> Thread.sleep(refill(bench).multipliedBy(6)),
                            List.of(new Baselines.Baseline(
                                    FAN_OUT + " of " + one.name() + ", two at a time",
                                    one.job().map(job -> () -> Job.runMany(FAN_OUT, 2, job)))));
        }
    }

    /** The pool starts Node only once the server has run JavaScript, so the first calls are not timed. */
    static List<Comparison> firstJavaScript(String name, BenchContext bench) throws IOException, InterruptedException {
        try (ToolClient client = new ToolClient(bench.server().with("--max-pool=0"))) {
            Job first = () -> client.expect(
                    "run_code", Map.of("code", "6 * 7", "language", "javascript", "ephemeral", true), "result", "42");
            Job rest = () -> Thread.sleep(refill(bench).multipliedBy(2));
            Job.runMany(5, 1, first);
            rest.run();
            return bench.withRounds(Math.min(bench.rounds(), 10))
                    .compare(name, first, 1, rest, List.of(bench.baselines().node()));
        }
    }

    static List<Comparison> pooledPod(String name, BenchContext bench) throws IOException, InterruptedException {
        if (bench.runtime() != RuntimeKind.KUBERNETES) {
            return List.of();
        }
        try (ToolClient pooled = new ToolClient(bench.server().with("--max-pool=0"));
                ToolClient cold = new ToolClient(bench.server().with("--pool=0"))) {
            Job first = firstResult(pooled);
            Job start = firstResult(cold);
            Job.runMany(3, 1, start);
            Job.runMany(3, 1, first);
            Samples own = new Samples();
            Samples theirs = new Samples();
            // Each leaves a Pod to be removed, which should not be timed with the next.
            for (int round = 0; round < bench.rounds(); round++) {
                Thread.sleep(refill(bench));
                own.time(first);
                Thread.sleep(refill(bench));
                theirs.time(start);
            }
            return List.of(new Comparison(name, own, "the same from a cold Pod", theirs));
        }
    }

    /** Each call's own time. The pool stays at its floor, as it is when a burst comes out of nowhere. */
    static List<Comparison> burst(String name, BenchContext bench) throws IOException, InterruptedException {
        Baselines.Baseline baseline = bench.baselines().dockerRun();
        Samples own = new Samples();
        Samples theirs = new Samples();
        try (ToolClient client = new ToolClient(bench.server().with("--max-pool=0"))) {
            Job first = warmed(client, bench);
            for (int round = 0; round < Math.min(bench.rounds(), 3); round++) {
                Job.runMany(BURST, BURST, () -> own.time(first));
                Thread.sleep(refill(bench).multipliedBy(4));
                if (baseline.job().isPresent()) {
                    Job.runMany(BURST, BURST, () -> theirs.time(baseline.job().get()));
                }
            }
        }
        return List.of(new Comparison(name, own, "16 of " + baseline.name() + " at once", theirs));
    }

    static List<Comparison> preloaded(String name, BenchContext bench) throws IOException, InterruptedException {
        try (Scratch scratch = Scratch.of(bench);
                ToolClient client =
                        new ToolClient(bench.server().with("--max-pool=0", "--preload=pandas,matplotlib.pyplot"))) {
            Job first = () -> client.expect("run_code", Map.of("code", IMPORT, "ephemeral", true), "stdout", "42\n");
            Job rest = () -> Thread.sleep(refill(bench).plusSeconds(2));
            first.run();
            rest.run();
            return bench.withRounds(Math.min(bench.rounds(), 10))
                    .compare(
                            name,
                            first,
                            1,
                            rest,
                            List.of(bench.baselines()
                                    .bare(
                                            "the same import, bare",
                                            scratch.path(),
                                            "python3 -c '" + IMPORT + "'",
                                            "42\n")));
        }
    }

    static List<Comparison> restoredVm(String name, BenchContext bench) throws IOException, InterruptedException {
        if (bench.runtime().isolation() != Isolation.VM) {
            return List.of();
        }
        try (ToolClient restoring = new ToolClient(bench.server().with("--pool=0"));
                ToolClient booting = new ToolClient(bench.server().with("--pool=0", "--cold-boot"))) {
            Job restore = firstResult(restoring);
            Job boot = firstResult(booting);
            restore.run();
            boot.run();
            return bench.compare(
                    name,
                    restore,
                    1,
                    () -> {},
                    List.of(new Baselines.Baseline("the same from a cold boot", Optional.of(boot))));
        }
    }

    /** The pool stays at its floor, so that it holds next to nothing of the work beforehand. */
    static List<Comparison> sustained(String name, BenchContext bench) throws IOException, InterruptedException {
        Baselines.Baseline one = bench.baselines().dockerRun();
        try (ToolClient client = new ToolClient(bench.server().with("--max-pool=0"))) {
            Job first = warmed(client, bench);
            return bench.withRounds(Math.min(bench.rounds(), 3))
                    .compare(
                            name,
                            () -> Job.runMany(SUSTAINED, 2, first),
                            1,
                            () -> Thread.sleep(refill(bench)),
                            List.of(new Baselines.Baseline(
                                    "40 of " + one.name(),
                                    one.job().map(job -> () -> Job.runMany(SUSTAINED, 2, job)))));
        }
    }

    static Job firstResult(ToolClient client) {
        return () -> client.expect("run_code", Map.of("code", "print(6 * 7)", "ephemeral", true), "stdout", "42\n");
    }

    /** As in a server that has been at work for a while. Its pool is full on return. */
    static Job warmed(ToolClient client, BenchContext bench) throws IOException, InterruptedException {
        CallBenchmarks.warmed(() -> client.expect("run_code", Map.of("code", "6 * 7"), "result", "42"));
        Job.runMany(WARM_UP_STARTS, 1, firstResult(client));
        Thread.sleep(refill(bench).multipliedBy(2));
        return firstResult(client);
    }

    static Duration refill(BenchContext bench) {
        return Duration.ofMillis(
                switch (bench.runtime()) {
                    case BUBBLEWRAP -> 300;
                    case DOCKER, FIRECRACKER, QEMU -> 1200;
                    case KUBERNETES -> 4000;
                });
    }
}
