package io.agenticsandbox.server.bench;

import io.agenticsandbox.Isolation;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The time from request to reply of single calls. */
final class CallBenchmarks {
    private static final int WARM_UP_CALLS = 500;
    private static final int CALLS_A_ROUND = 20;
    private static final int IDLE_SANDBOXES = 64;

    private CallBenchmarks() {}

    static List<Comparison> liveCode(String name, Workbench bench) throws IOException, InterruptedException {
        try (ToolClient client = new ToolClient(bench.server())) {
            return live(
                    name,
                    bench,
                    () -> client.expect("run_code", Map.of("code", "6 * 7"), "result", "42"),
                    bench.baselines().python());
        }
    }

    static List<Comparison> liveCommand(String name, Workbench bench) throws IOException, InterruptedException {
        try (ToolClient client = new ToolClient(bench.server())) {
            return live(
                    name,
                    bench,
                    () -> client.expect("exec", Map.of("command", "true"), "exit_code", 0),
                    bench.baselines().bash());
        }
    }

    static List<Comparison> fromPool(String name, Workbench bench) throws IOException, InterruptedException {
        List<Baselines.Baseline> baselines =
                List.of(bench.baselines().python(), bench.baselines().dockerRun());
        Duration refill = Duration.ofMillis(bench.runtime() == RuntimeKind.BUBBLEWRAP ? 400 : 1200);
        try (ToolClient client = new ToolClient(bench.server())) {
            Job first = firstResult(client);
            first.run();
            Thread.sleep(refill.multipliedBy(2));
            return bench.compare(name, first, 1, () -> Thread.sleep(refill), baselines);
        }
    }

    static List<Comparison> restoredVm(String name, Workbench bench) throws IOException, InterruptedException {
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

    private static Job firstResult(ToolClient client) {
        return () -> client.expect("run_code", Map.of("code", "print(6 * 7)", "ephemeral", true), "stdout", "42\n");
    }

    static List<Comparison> amongIdle(String name, Workbench bench) throws IOException, InterruptedException {
        try (ToolClient crowded = new ToolClient(bench.server().with("--max-sandboxes=" + (IDLE_SANDBOXES + 1)));
                ToolClient alone = new ToolClient(bench.server())) {
            for (int number = 0; number < IDLE_SANDBOXES; number++) {
                crowded.expect("run_code", Map.of("code", "6 * 7", "sandbox", "idle-" + number), "result", "42");
            }
            Job call = () -> crowded.expect("run_code", Map.of("code", "6 * 7"), "result", "42");
            Job baseline = () -> alone.expect("run_code", Map.of("code", "6 * 7"), "result", "42");
            for (int count = 0; count < WARM_UP_CALLS; count++) {
                call.run();
                baseline.run();
            }
            return bench.withRounds(bench.rounds() * CALLS_A_ROUND)
                    .compare(
                            name,
                            call,
                            1,
                            () -> {},
                            List.of(new Baselines.Baseline("the same with none", Optional.of(baseline))));
        }
    }

    private static List<Comparison> live(String name, Workbench bench, Job call, Baselines.Baseline baseline)
            throws IOException, InterruptedException {
        for (int count = 0; count < WARM_UP_CALLS; count++) {
            call.run();
        }
        return bench.compare(name, call, CALLS_A_ROUND, () -> {}, List.of(baseline));
    }
}
