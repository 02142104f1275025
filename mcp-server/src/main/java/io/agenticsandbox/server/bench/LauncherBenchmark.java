package io.agenticsandbox.server.bench;

import io.agenticsandbox.server.bench.Baselines.Baseline;
import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** The time from spawning a stdio server to its list of tools. */
final class LauncherBenchmark implements AutoCloseable {
    private static final Duration ARCHIVE_PATIENCE = Duration.ofMinutes(2);
    private static final int WARM_UP_STARTS = 3;

    private final List<ToolClient> running = new ArrayList<>();

    private LauncherBenchmark() {}

    static List<Comparison> measure(String name, BenchContext bench) throws IOException, InterruptedException {
        String launcher = System.getProperty("agenticsandbox.launcher");
        if (launcher == null) {
            return List.of();
        }
        try (Scratch scratch = Scratch.of(bench);
                LauncherBenchmark servers = new LauncherBenchmark()) {
            Job ours = servers.start(bench.server().wordsThrough(launcher), Map.of(), "run_code");
            // Node's counterpart of the JVM's archive.
            Map<String, String> cache =
                    Map.of("NODE_COMPILE_CACHE", scratch.path().toString());
            Optional<Job> node =
                    new Peers(bench).node("one-tool-server.mjs").map(words -> servers.start(words, cache, "answer"));
            List<Baseline> against = List.of(new Baseline("a one-tool server on the Node MCP SDK", node));
            servers.awaitArchive(ours);
            // Ours ends before Node starts. Node's is idle until then, and ends with our next one.
            bench.withRounds(WARM_UP_STARTS).compare(name, ours, 1, servers::close, against);
            return bench.compare(name, ours, 1, servers::close, against);
        }
    }

    private Job start(List<String> command, Map<String, String> environment, String tool) {
        return () -> {
            ToolClient client = new ToolClient(command, environment);
            running.add(client);
            List<String> tools = client.toolNames();
            if (!tools.contains(tool)) {
                throw new IOException(command.getFirst() + " should have listed " + tool + ", but gave " + tools);
            }
        };
    }

    /** The launcher makes its start-up archive in the background, and names it to the JVM once it is whole. */
    private void awaitArchive(Job start) throws IOException, InterruptedException {
        long begun = System.nanoTime();
        while (System.nanoTime() - begun < ARCHIVE_PATIENCE.toNanos()) {
            start.run();
            boolean used = ProcessHandle.current()
                    .children()
                    .flatMap(child -> child.info().arguments().stream().flatMap(Stream::of))
                    .anyMatch(word -> word.startsWith("-XX:AOTCache=") || word.startsWith("-XX:SharedArchiveFile="));
            close();
            if (used) {
                return;
            }
            Thread.sleep(Duration.ofSeconds(2));
        }
        System.err.println("The launcher made no start-up archive, so it is measured without one.");
    }

    /** Ends the servers started so far. */
    @Override
    public void close() {
        running.forEach(ToolClient::close);
        running.clear();
    }
}
