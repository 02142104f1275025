package io.agenticsandbox.server.bench;

import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;

/** From the first call of a new sandbox until the user's project is in it. */
final class WorkspaceBenchmark {
    private static final int FILES = 10_000;
    private static final int FILE_BYTES = 20_000;
    private static final int MAX_ROUNDS = 10;

    private WorkspaceBenchmark() {}

    static List<Comparison> measure(String name, BenchContext bench) throws IOException, InterruptedException {
        try (Scratch folder = Scratch.of(bench)) {
            Path scratch = folder.path();
            Path project = makeProject(scratch.resolve("project"), FILES, FILE_BYTES);
            try (ToolClient client = new ToolClient(bench.server().with("--workspace=" + project))) {
                Job ready = () -> client.expect(
                        "exec", Map.of("command", "wc -c < 99/9999", "sandbox", "copy"), "stdout", FILE_BYTES + "\n");
                Job plainCopy = () -> Baselines.run(
                        List.of(
                                "cp",
                                "-a",
                                project.toString(),
                                scratch.resolve("copy").toString()),
                        "");
                Job rest = () -> {
                    client.call("delete_sandbox", Map.of("sandbox", "copy"));
                    Baselines.run(List.of("rm", "-rf", scratch.resolve("copy").toString()), "");
                    Thread.sleep(1500);
                };
                ready.run();
                rest.run();
                Job edit = () ->
                        Files.writeString(project.resolve("note"), Instant.now().toString());
                Job restAndEdit = () -> {
                    rest.run();
                    edit.run();
                };
                BenchContext few = bench.withRounds(Math.min(bench.rounds(), MAX_ROUNDS));
                List<Baselines.Baseline> baseline = List.of(new Baselines.Baseline("cp -a", Optional.of(plainCopy)));
                List<Comparison> rows = new ArrayList<>(
                        few.compare(name + ", unchanged since the last sandbox", ready, 1, rest, baseline));
                edit.run();
                rows.addAll(few.compare(name + ", edited since", ready, 1, restAndEdit, baseline));
                return rows;
            }
        }
    }

    /** Each round edits one file, and the first round is among the samples. */
    static List<Comparison> diff(String name, BenchContext bench) throws IOException, InterruptedException {
        try (Scratch folder = Scratch.of(bench)) {
            String project = makeProject(folder.path().resolve("project"), 10 * FILES, 500)
                    .toString();
            Baselines.run(
                    List.of(
                            "sh",
                            "-c",
                            "cd \"$0\" && git init -q && git add -A && git -c gc.auto=0 -c user.name=a -c user.email=a@localhost commit -qm a && git repack -adq",
                            project),
                    "");
            try (ToolClient client = new ToolClient(bench.server().with("--workspace=" + project))) {
                Job edit = () ->
                        client.expect("exec", Map.of("command", "date +%N > 7/700; echo done"), "stdout", "done\n");
                Job diff = () -> client.expect("changes", Map.of(), "changed", 1);
                Job status = () -> Baselines.run(List.of("git", "-C", project, "status", "--short"), "");
                edit.run();
                status.run();
                List<Comparison> rows = new ArrayList<>(bench.compare(
                        name, diff, 1, edit, List.of(new Baselines.Baseline("git status", Optional.of(status)))));
                ProcessHandle server =
                        ProcessHandle.current().children().findFirst().orElseThrow();
                rows.add(MemoryBenchmark.row(
                        name + ": the server (RSS)", MemoryBenchmark.mebibytes(server, "Rss"), "MiB"));
                return rows;
            }
        }
    }

    static Path makeProject(Path project, int files, int fileBytes) throws IOException {
        Random random = new Random(1);
        byte[] content = new byte[fileBytes];
        for (int number = 0; number < files; number++) {
            random.nextBytes(content);
            Files.write(
                    Files.createDirectories(project.resolve(Integer.toString(number / 100)))
                            .resolve(Integer.toString(number)),
                    content);
        }
        return project;
    }
}
