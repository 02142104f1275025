package io.agenticsandbox.server.bench;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.bench.Baselines.Baseline;
import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A live run_code beside other ways to run a line of Python. Only one peer is up at a time. */
final class PeerBenchmark {
    private static final String EXPRESSION = "6 * 7";
    private static final String PROGRAM = "print(6 * 7)";
    private static final String LIBRARY = "llm_sandbox_library.py";
    private static final int CALLS_A_ROUND = 20;
    private static final int MAX_SLOW_ROUNDS = 5;

    private final String name;
    private final BenchContext bench;
    private final Peers peers;
    private final Job subject;

    private PeerBenchmark(String name, BenchContext bench, Job subject) {
        this.name = name;
        this.bench = bench;
        this.peers = new Peers(bench);
        this.subject = subject;
    }

    static List<Comparison> measure(String name, BenchContext bench) throws IOException, InterruptedException {
        try (ToolClient client = new ToolClient(bench.server())) {
            Job call =
                    CallBenchmarks.warmed(() -> client.expect("run_code", Map.of("code", EXPRESSION), "result", "42"));
            return new PeerBenchmark(name, bench, call).rows();
        }
    }

    private List<Comparison> rows() throws IOException, InterruptedException {
        // Finding the image may build it, which is wasted without the peer.
        Optional<String> image =
                peers.python(LIBRARY).isPresent() ? bench.baselines().dockerImage() : Optional.empty();
        Comparison container = library(
                "llm-sandbox as a library, with an open container",
                image.flatMap(id -> peers.python(LIBRARY, "docker", id)));
        return List.of(
                // A client waits minutes for a server that fails to start, so the library has tried the engine first.
                server(
                        "llm-sandbox as an MCP server",
                        image.filter(id -> container.hasBaseline())
                                .flatMap(id -> peers.python("llm_sandbox_server.py", id))),
                container,
                library("llm-sandbox as a library, on bubblewrap", peers.python(LIBRARY, "bubblewrap")),
                library("sandbox-runtime, python3 -c", peers.node("sandbox-runtime.mjs")),
                kernel("a local Jupyter kernel, with no isolation", peers.python("jupyter_kernel.py")));
    }

    /** Each of its calls makes a container and a virtual environment, which takes seconds. */
    private Comparison server(String peer, Optional<List<String>> command) throws IOException, InterruptedException {
        if (command.isEmpty()) {
            return absent(peer);
        }
        try (ToolClient client = new ToolClient(command.get(), peers.environment())) {
            Job call = () -> {
                String reply = client.text("execute_code", Map.of("code", PROGRAM, "timeout", 300));
                // Its plot detection prints a line of its own first.
                if (!JsonObject.of(Json.parse(reply))
                        .text("stdout")
                        .lines()
                        .toList()
                        .contains("42")) {
                    throw new IOException("The peer gave a wrong answer: " + reply);
                }
            };
            return answers(peer, call)
                    ? compare(peer, Optional.of(call), Math.min(bench.rounds(), MAX_SLOW_ROUNDS), CALLS_A_ROUND)
                    : absent(peer);
        }
    }

    private Comparison library(String peer, Optional<List<String>> command) throws IOException, InterruptedException {
        if (command.isEmpty()) {
            return absent(peer);
        }
        try (Scratch scratch = Scratch.of(bench);
                Driver driver = new Driver(command.get(), peers.environment(), scratch.path())) {
            Job call = () -> driver.expect(PROGRAM, "42\n");
            return answers(peer, () -> Job.runMany(5, 1, call))
                    ? compare(peer, Optional.of(call), bench.rounds(), CALLS_A_ROUND)
                    : absent(peer);
        }
    }

    /** It is live too, so it gets the same code, the same warm-up and every second call. */
    private Comparison kernel(String peer, Optional<List<String>> command) throws IOException, InterruptedException {
        if (command.isEmpty()) {
            return absent(peer);
        }
        try (Scratch scratch = Scratch.of(bench);
                Driver driver = new Driver(command.get(), peers.environment(), scratch.path())) {
            Job call = () -> driver.expect(EXPRESSION, "42");
            return answers(peer, call)
                    ? compare(peer, Optional.of(CallBenchmarks.warmed(call)), bench.rounds() * CALLS_A_ROUND, 1)
                    : absent(peer);
        }
    }

    /** An installed peer may still lack what it needs of the system. */
    private static boolean answers(String peer, Job firstCalls) throws InterruptedException {
        try {
            firstCalls.run();
            return true;
        } catch (IOException e) {
            System.err.println("Shown as absent: " + peer + ". " + e.getMessage());
            return false;
        }
    }

    private Comparison absent(String peer) throws IOException, InterruptedException {
        return compare(peer, Optional.empty(), bench.rounds(), CALLS_A_ROUND);
    }

    private Comparison compare(String peer, Optional<Job> call, int rounds, int repeats)
            throws IOException, InterruptedException {
        return bench.withRounds(rounds)
                .compare(name, subject, repeats, () -> {}, List.of(new Baseline(peer, call)))
                .getFirst();
    }
}
