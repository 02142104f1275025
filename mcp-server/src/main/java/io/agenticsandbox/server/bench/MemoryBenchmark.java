package io.agenticsandbox.server.bench;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The memory and the wake-ups of an idle stdio server, and the memory of its sandboxes, from the host's /proc. */
final class MemoryBenchmark {
    private static final int SANDBOXES = 10;
    private static final Duration QUIET = Duration.ofSeconds(10);

    private MemoryBenchmark() {}

    /** Only bubblewrap's sandboxes are processes below the server. */
    static List<Comparison> measure(String name, BenchContext bench) throws IOException, InterruptedException {
        if (!Files.exists(Path.of("/proc/self/smaps_rollup"))) {
            return List.of();
        }
        try (ToolClient client = new ToolClient(bench.server().with("--max-pool=0"))) {
            ProcessHandle server =
                    ProcessHandle.current().children().findFirst().orElseThrow();
            client.expect("run_code", Map.of("code", "6 * 7"), "result", "42");
            Thread.sleep(QUIET);
            Duration busy = server.info().totalCpuDuration().orElseThrow();
            Thread.sleep(QUIET);
            List<Comparison> rows = new ArrayList<>(List.of(
                    row(name + ": the stdio server (RSS)", mebibytes(server, "Rss"), "MiB"),
                    row(
                            name + ": its processor time in 10 s",
                            (double) server.info()
                                    .totalCpuDuration()
                                    .orElseThrow()
                                    .minus(busy)
                                    .toMillis(),
                            "ms")));
            // The agent is not dumpable, so only root may read its memory's size.
            if (bench.runtime() == RuntimeKind.BUBBLEWRAP
                    && System.getProperty("user.name").equals("root")) {
                for (int number = 1; number < SANDBOXES; number++) {
                    client.expect("run_code", Map.of("code", "6 * 7", "sandbox", "idle-" + number), "result", "42");
                }
                Thread.sleep(StartBenchmarks.refill(bench).multipliedBy(4));
                Samples each = new Samples();
                // Each sandbox with the process that waits for it outside.
                server.descendants()
                        .filter(process -> process.children().anyMatch(MemoryBenchmark::isAgent))
                        .forEach(top -> each.add(Stream.concat(Stream.of(top), top.descendants())
                                .mapToDouble(process -> mebibytes(process, "Pss"))
                                .sum()));
                rows.add(new Comparison(
                        name + ": a sandbox with Python up, one of " + each.count() + " (PSS)",
                        each,
                        "",
                        new Samples(),
                        "MiB"));
            }
            return rows;
        }
    }

    private static boolean isAgent(ProcessHandle process) {
        try {
            return Files.readString(Path.of("/proc/" + process.pid() + "/status"))
                    .lines()
                    .anyMatch(line -> line.matches("NSpid:.*\\d\\s+1"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static Comparison row(String name, double value, String unit) {
        return new Comparison(name, new Samples().add(value), "", new Samples(), unit);
    }

    static double mebibytes(ProcessHandle process, String field) {
        try {
            Matcher found = Pattern.compile("(?m)^" + field + ":\\s*(\\d+) kB")
                    .matcher(Files.readString(Path.of("/proc/" + process.pid() + "/smaps_rollup")));
            return found.find() ? Long.parseLong(found.group(1)) / 1024.0 : 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
