package io.agenticsandbox.server.bench;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The time from request to reply of single calls. */
final class CallBenchmarks {
    private static final int WARM_UP_CALLS = 2000;
    private static final int CALLS_A_ROUND = 20;

    private CallBenchmarks() {}

    static List<Comparison> liveCode(String name, BenchContext bench) throws IOException, InterruptedException {
        try (ToolClient client = new ToolClient(bench.server())) {
            Job call = () -> client.expect("run_code", Map.of("code", "6 * 7"), "result", "42");
            // Until the client's own code is fully compiled, it would be a third of what is measured.
            Job.runMany(Math.min(bench.rounds(), 20) * WARM_UP_CALLS, 1, call);
            List<Comparison> rows = new ArrayList<>(bench.compare(
                    name,
                    call,
                    CALLS_A_ROUND,
                    () -> {},
                    List.of(bench.baselines().python())));
            rows.addAll(bench.compare(
                    "MCP's own ping, which reaches no sandbox",
                    warmed(client::ping),
                    CALLS_A_ROUND,
                    () -> {},
                    List.of(bench.baselines().python())));
            return rows;
        }
    }

    static List<Comparison> liveCommand(String name, BenchContext bench) throws IOException, InterruptedException {
        try (ToolClient client = new ToolClient(bench.server())) {
            return bench.compare(
                    name,
                    warmed(() -> client.expect("exec", Map.of("command", "true"), "exit_code", 0)),
                    CALLS_A_ROUND,
                    () -> {},
                    List.of(bench.baselines().bash()));
        }
    }

    /** So many VMs, or containers with their engine's processes, would not fit most machines. */
    static List<Comparison> among(int many, int few, String name, BenchContext bench)
            throws IOException, InterruptedException {
        if (many > 64 && bench.runtime() != RuntimeKind.BUBBLEWRAP) {
            return List.of();
        }
        try (ToolClient crowded = withLive(many, bench);
                ToolClient alone = withLive(few, bench)) {
            Job call = warmed(() -> crowded.expect("run_code", Map.of("code", "6 * 7"), "result", "42"));
            Job baseline = warmed(() -> alone.expect("run_code", Map.of("code", "6 * 7"), "result", "42"));
            return bench.withRounds(bench.rounds() * CALLS_A_ROUND)
                    .compare(
                            name,
                            call,
                            1,
                            () -> {},
                            List.of(new Baselines.Baseline("the same beside " + few, Optional.of(baseline))));
        }
    }

    private static ToolClient withLive(int count, BenchContext bench) {
        ToolClient client = new ToolClient(bench.server().with("--max-sandboxes=" + (count + 1)));
        for (int number = 0; number < count; number++) {
            client.expect("run_code", Map.of("code", "6 * 7", "sandbox", "live-" + number), "result", "42");
        }
        return client;
    }

    static Job warmed(Job call) throws IOException, InterruptedException {
        for (int count = 0; count < WARM_UP_CALLS; count++) {
            call.run();
        }
        return call;
    }
}
