package io.agenticsandbox.server.bench;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;

/** Many sandboxes from one that was prepared. */
final class ForkBenchmarks {
    private static final int CHILDREN = 16;
    private static final int MAX_ROUNDS = 3;
    private static final int ROWS = 1_000_000;
    private static final String LOAD = "import pandas; frame = pandas.read_csv('data/table.csv')\n";
    private static final String ASK = "print(frame.number.sum())";
    private static final String ANSWER = (long) ROWS * (ROWS - 1) / 2 + "\n";

    private ForkBenchmarks() {}

    static List<Comparison> children(String name, BenchContext bench) throws IOException, InterruptedException {
        Path project = Files.createTempDirectory("bench");
        try (ToolClient client = new ToolClient(bench.server().with("--workspace=" + project))) {
            Path data = writeTable(project.resolve("data"));
            client.expect("run_code", Map.of("code", LOAD + ASK), "stdout", ANSWER);
            Job fork = () -> {
                JsonObject result = client.call(
                        "spawn_child",
                        Map.of(
                                "inherit",
                                "state",
                                "ephemeral",
                                true,
                                "tasks",
                                Collections.nCopies(CHILDREN, Map.of("code", ASK))));
                if (result.objects("children").stream()
                                .filter(child -> child.text("stdout").equals(ANSWER))
                                .count()
                        != CHILDREN) {
                    throw new IOException("a child gave a wrong answer: " + result);
                }
            };
            Optional<Job> containers = bench.baselines()
                    .dockerImage()
                    .map(image -> () -> Job.runMany(
                            CHILDREN,
                            2,
                            () -> Baselines.run(
                                    List.of(
                                            "docker",
                                            "run",
                                            "--rm",
                                            "--network=none",
                                            "-v",
                                            data + ":/data:ro",
                                            "-w",
                                            "/",
                                            image,
                                            "python3",
                                            "-c",
                                            LOAD + ASK),
                                    ANSWER)));
            return bench.withRounds(Math.min(bench.rounds(), MAX_ROUNDS))
                    .compare(
                            name,
                            fork,
                            1,
                            () -> Thread.sleep(2000),
                            List.of(new Baselines.Baseline("16 docker run that load it, two at a time", containers)));
        } finally {
            Baselines.run(List.of("rm", "-rf", project.toString()), "");
        }
    }

    /** 5,000 runs at the usual 30 rounds. Each would see what an earlier one left, and a leak would exhaust the heap. */
    static List<Comparison> throwaways(String name, BenchContext bench) throws IOException, InterruptedException {
        try (ToolClient client = new ToolClient(bench.server().withHeap("48m"))) {
            client.expect(
                    "run_code",
                    Map.of("sandbox", "ready", "code", "rows = [41]; open('note', 'w').write('a')"),
                    "result",
                    "1");
            Job run = () -> client.expect(
                    "run_code",
                    Map.of(
                            "sandbox",
                            "ready",
                            "ephemeral",
                            true,
                            "code",
                            "rows.append(1); open('note', 'a').write('b'); sum(rows), open('note').read()"),
                    "result",
                    "(42, 'ab')");
            Samples earlier = new Samples();
            Samples later = new Samples();
            for (Samples half : List.of(earlier, later)) {
                for (int count = 0; count < bench.rounds() * 250 / 3; count++) {
                    half.time(run);
                }
            }
            return List.of(new Comparison(
                    name + ": the last " + later.count(), later, "the first " + earlier.count(), earlier));
        }
    }

    /** About 50 MB. */
    private static Path writeTable(Path folder) throws IOException {
        Random random = new Random(1);
        try (Writer table =
                Files.newBufferedWriter(Files.createDirectory(folder).resolve("table.csv"))) {
            table.write("number,kind,x,y\n");
            for (int row = 0; row < ROWS; row++) {
                table.write(row + "," + (1000 + random.nextInt(9000)) + "," + random.nextDouble() + ","
                        + random.nextDouble() + "\n");
            }
        }
        return folder;
    }
}
