package io.agenticsandbox.server.bench;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** Forks, checkpoints and restores of a large workspace in which one file has changed since the last. */
final class LayerBenchmarks {
    private static final int FILES = 20_000;
    private static final int FILE_BYTES = 10_000;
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
                // The first fork of a sandbox copies all its files, and is not timed.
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
