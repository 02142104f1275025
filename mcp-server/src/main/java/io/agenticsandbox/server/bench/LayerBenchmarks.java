package io.agenticsandbox.server.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;

/** Forks, checkpoints and restores of a large workspace in which one file has changed since the last. */
final class LayerBenchmarks {
    private static final int FILES = 20_000;
    private static final int FILE_BYTES = 10_000;
    private static final int CHILDREN = 100;
    private static final int MAX_ROUNDS = 7;
    private static final Duration REST = Duration.ofSeconds(1);

    private LayerBenchmarks() {}

    static List<Comparison> measure(String name, BenchContext bench) throws IOException, InterruptedException {
        Samples fork = new Samples();
        Samples checkpoint = new Samples();
        Samples restore = new Samples();
        Samples copy = new Samples();
        try (Scratch scratch = Scratch.of(bench)) {
            Path project = WorkspaceBenchmark.makeProject(scratch.path().resolve("project"), FILES, FILE_BYTES);
            String target = scratch.path().resolve("copy").toString();
            try (ToolClient client = new ToolClient(bench.server().with("--workspace=" + project))) {
                // Where layers are not mounted, the first fork copies all files. It is not timed.
                for (String sandbox : List.of("parent", "restored")) {
                    fork(client, sandbox, change(client, sandbox, "first"));
                }
                for (int round = 0; round < Math.min(bench.rounds(), MAX_ROUNDS); round++) {
                    String note = change(client, "parent", "round " + round);
                    fork.time(() -> fork(client, "parent", note));
                    change(client, "restored", "round " + round);
                    checkpoint.time(() ->
                            client.call("checkpoint", Map.of("sandbox", "restored", "action", "save", "name", "last")));
                    change(client, "restored", "to be undone");
                    restore.time(() -> {
                        client.call("checkpoint", Map.of("sandbox", "restored", "action", "restore", "name", "last"));
                        client.expect("exec", Map.of("sandbox", "restored", "command", "cat note"), "stdout", note);
                    });
                    client.call("checkpoint", Map.of("sandbox", "restored", "action", "delete", "name", "last"));
                    Thread.sleep(REST);
                    copy.time(() -> Baselines.run(List.of("cp", "-a", project.toString(), target), ""));
                    Baselines.run(List.of("rm", "-rf", target), "");
                }
            }
        }
        return List.of(
                new Comparison(name + ": a child's first command", fork, "cp -a", copy),
                new Comparison(name + ": a checkpoint", checkpoint, "cp -a", copy),
                new Comparison(name + ": a restore and a command", restore, "cp -a", copy));
    }

    /** Two servers take turns. One has ten times the files of the other, and one file has changed in each. */
    static List<Comparison> untouchedFiles(String name, BenchContext bench) throws IOException, InterruptedException {
        try (Scratch scratch = Scratch.of(bench);
                ToolClient few = withProject(bench, scratch.path().resolve("few"), FILES / 10);
                ToolClient many = withProject(bench, scratch.path().resolve("many"), FILES)) {
            Map<ToolClient, Samples> samples = Map.of(few, new Samples(), many, new Samples());
            for (int round = -1; round < Math.min(bench.rounds(), MAX_ROUNDS); round++) {
                for (ToolClient client : List.of(few, many)) {
                    String note = change(client, "parent", "round " + round);
                    (round < 0 ? new Samples() : requireNonNull(samples.get(client)))
                            .time(() -> fork(client, "parent", note));
                }
            }
            return List.of(new Comparison(
                    name, requireNonNull(samples.get(many)), "the same with 2,000", requireNonNull(samples.get(few))));
        }
    }

    /** The children stay alive while the state folder is measured. Containers' own layers are not in that folder. */
    static List<Comparison> diskOfChildren(String name, BenchContext bench) throws IOException, InterruptedException {
        if (bench.runtime() != RuntimeKind.BUBBLEWRAP) {
            return List.of();
        }
        try (Scratch scratch = Scratch.of(bench)) {
            Path project = WorkspaceBenchmark.makeProject(scratch.path().resolve("project"), FILES, FILE_BYTES);
            Path state = scratch.path().resolve("state");
            try (ToolClient client = new ToolClient(bench.server()
                    .with(
                            "--workspace=" + project,
                            "--state-dir=" + state,
                            "--max-sandboxes=" + (CHILDREN + 1),
                            "--max-family=" + (CHILDREN + 1),
                            "--max-family-memory=1000G"))) {
                change(client, "parent", "note");
                double before = mebibytesIn(state);
                List<JsonObject> children = client.call(
                                "spawn_child",
                                Map.of(
                                        "sandbox",
                                        "parent",
                                        "tasks",
                                        Collections.nCopies(CHILDREN, Map.of("command", "wc -c <0/0"))))
                        .objects("children");
                if (children.stream()
                                .filter(child -> child.text("stdout").equals(FILE_BYTES + "\n"))
                                .count()
                        != CHILDREN) {
                    throw new IOException("a child gave a wrong answer: " + children);
                }
                return List.of(MemoryBenchmark.row(name, mebibytesIn(state) - before, "MiB"));
            }
        }
    }

    private static ToolClient withProject(BenchContext bench, Path folder, int files) throws IOException {
        return new ToolClient(
                bench.server().with("--workspace=" + WorkspaceBenchmark.makeProject(folder, files, FILE_BYTES)));
    }

    private static double mebibytesIn(Path folder) throws IOException {
        Process du = new ProcessBuilder("du", "-sk", folder.toString()).start();
        return Long.parseLong(new String(du.getInputStream().readAllBytes(), UTF_8).replaceFirst("(?s)\\s.*", ""))
                / 1024.0;
    }

    /** Also lets the background work of the step before end. */
    private static String change(ToolClient client, String sandbox, String note)
            throws IOException, InterruptedException {
        client.call("write_file", Map.of("sandbox", sandbox, "path", "note", "content", note));
        Thread.sleep(REST);
        return note;
    }

    private static void fork(ToolClient client, String sandbox, String note) throws IOException, InterruptedException {
        JsonObject result = client.call(
                "spawn_child",
                Map.of("sandbox", sandbox, "ephemeral", true, "tasks", List.of(Map.of("command", "cat note"))));
        if (!result.objects("children").getFirst().text("stdout").equals(note)) {
            throw new IOException("a child gave a wrong answer: " + result);
        }
    }
}
