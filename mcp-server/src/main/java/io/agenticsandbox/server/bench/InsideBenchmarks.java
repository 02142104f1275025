package io.agenticsandbox.server.bench;

import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What isolation costs work that takes a while. */
final class InsideBenchmarks {
    private static final String PREPARE = """
        mkdir suite project
        for module in $(seq 20); do
          { echo 'import unittest'; echo 'class Sums(unittest.TestCase):'
            for test in $(seq 20); do echo "  def test_$test(self): self.assertEqual(sum(n * n for n in range(50000)), 41665416675000)"; done
          } >suite/test_$module.py
        done
        cd project && git init -q && for file in $(seq 5000); do seq $file $((file + 800)) >$file; done
        git add . && git commit -qm all && git gc -q""";
    private static final String SUITE = "python3 -B -m unittest discover -s suite 2>&1 | tail -n 1";
    private static final String CLONE = "git clone -q --no-local project clone && ls clone | wc -l && rm -r -f clone";

    private InsideBenchmarks() {}

    static List<Comparison> measure(String name, BenchContext bench) throws IOException, InterruptedException {
        try (Scratch scratch = Scratch.of(bench);
                ToolClient client = new ToolClient(bench.server())) {
            client.expect("exec", Map.of("command", PREPARE, "timeout", 600), "exit_code", 0);
            bench.baselines().bare("preparing", scratch.path(), PREPARE, "");
            List<Comparison> rows =
                    new ArrayList<>(compare(name + ": a suite of 400 tests", SUITE, "OK\n", client, scratch, bench));
            rows.addAll(compare(name + ": git clone of 5,000 files", CLONE, "5000\n", client, scratch, bench));
            return rows;
        }
    }

    private static List<Comparison> compare(
            String name, String line, String expected, ToolClient client, Scratch scratch, BenchContext bench)
            throws IOException, InterruptedException {
        Job inside = () -> client.expect("exec", Map.of("command", line, "timeout", 600), "stdout", expected);
        inside.run();
        return bench.withRounds(Math.min(bench.rounds(), 10))
                .compare(
                        name,
                        inside,
                        1,
                        () -> {},
                        List.of(bench.baselines().bare("the same, bare", scratch.path(), line, expected)));
    }
}
