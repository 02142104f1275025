package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A server started through the launcher, as a user starts one. */
public final class Server implements AutoCloseable {
    public static final String TOKEN = "test-token-0123456789abcdef";

    private final Process process;
    private final Path log;

    private Server(Process process, Path log) {
        this.process = process;
        this.log = log;
    }

    public static Server start(String command, Path state, Map<String, String> environment, List<String> flags)
            throws IOException {
        return start(List.of(), command, state, environment, flags);
    }

    /** The wrapper is a command, such as nsenter, that becomes the launcher. */
    public static Server start(
            List<String> wrapper, String command, Path state, Map<String, String> environment, List<String> flags)
            throws IOException {
        List<String> words = new ArrayList<>(wrapper);
        words.addAll(List.of(Command.LAUNCHER, command, "--state-dir", state.toString()));
        words.addAll(flags);
        Path log = Files.createTempFile("server", ".log");
        ProcessBuilder builder = new ProcessBuilder(words).redirectError(log.toFile());
        builder.environment().put("AGENTIC_SANDBOX_TOKEN", TOKEN);
        builder.environment().put("HOST_ONLY_SECRET", "marzipan");
        if (Collections.indexOfSubList(flags, List.of("--root", "allow")) >= 0) {
            // The test cluster's usual namespace admits no Pod with root.
            builder.environment().put("AGENTIC_SANDBOX_KUBE_NAMESPACE", "root-sandboxes");
        }
        builder.environment().putAll(environment);
        return new Server(builder.start(), log);
    }

    public static Server http(Path state, String... flags) throws IOException {
        return start(
                "serve",
                state,
                Map.of(),
                Stream.concat(Stream.of("--port", "0"), Stream.of(flags)).toList());
    }

    public Process process() {
        return process;
    }

    /** As a crash would. */
    public void kill() throws InterruptedException {
        process.destroyForcibly().waitFor();
    }

    public String log() throws IOException {
        return Files.readString(log);
    }

    /** Waits until it listens. */
    public URI url() throws Exception {
        Eventually.holds(
                Duration.ofMinutes(5),
                () -> assertThat(log().contains("/sse") || !process.isAlive()).isTrue());
        Matcher address = Pattern.compile("(http://[^/]+)/mcp").matcher(log());
        assertThat(address.find()).as(log()).isTrue();
        return URI.create(address.group(1));
    }

    @Override
    public void close() throws IOException, InterruptedException {
        process.destroy();
        if (!process.waitFor(2, TimeUnit.MINUTES)) {
            process.destroyForcibly();
        }
        Files.deleteIfExists(log);
    }
}
