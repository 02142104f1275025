package io.agenticsandbox.server.bench;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Create and one command through E2B's Python SDK, which must be installed among the peers. */
final class E2bBenchmark {
    private static final int WARM_UP_STARTS = 30;

    private E2bBenchmark() {}

    static List<Comparison> measure(String name, BenchContext bench) throws IOException, InterruptedException {
        Optional<List<String>> command = new Peers(bench).python("e2b_client.py");
        if (command.isEmpty()) {
            return List.of();
        }
        try (Scratch scratch = Scratch.of(bench);
                HttpService service = HttpService.startWithPool(
                        bench.server().with("--e2b", "--max-pool=0"),
                        scratch.path().resolve("state"));
                Driver sdk = new Driver(command.get(), variablesFor(service), scratch.path())) {
            Job first = () -> sdk.expect("echo $((6 * 7))", "42\n");
            Job kill = () -> sdk.expect("", "");
            for (int start = 0; start < WARM_UP_STARTS; start++) {
                first.run();
                kill.run();
            }
            Job rest = () -> {
                kill.run();
                Thread.sleep(StartBenchmarks.refill(bench));
            };
            rest.run();
            return bench.compare(name, first, 1, rest, List.of(bench.baselines().dockerRun()));
        }
    }

    private static Map<String, String> variablesFor(HttpService service) {
        return Map.of(
                "E2B_API_URL",
                service.url().toString(),
                "E2B_SANDBOX_URL",
                service.url().toString(),
                "E2B_API_KEY",
                service.token(),
                "E2B_DOMAIN",
                "unused.invalid",
                "E2B_DEBUG",
                "false",
                "no_proxy",
                "127.0.0.1");
    }
}
