package io.agenticsandbox.server.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Runs a program to its end. */
public final class Command {
    public static final Path CHECKOUT = Path.of("").toAbsolutePath().getParent();
    public static final String LAUNCHER =
            CHECKOUT.resolve("bin/agentic-sandbox").toString();

    public record Outcome(int exitCode, String stdout, String stderr) {}

    private Command() {}

    public static Outcome launcher(String... arguments) throws IOException, InterruptedException {
        return run(Stream.concat(Stream.of(LAUNCHER), Stream.of(arguments)).toArray(String[]::new));
    }

    public static Outcome run(String... words) throws IOException, InterruptedException {
        return run(new ProcessBuilder(words), "");
    }

    public static Outcome run(ProcessBuilder builder, String stdin) throws IOException, InterruptedException {
        Path errors = Files.createTempFile("stderr", "");
        try {
            Process process = builder.redirectError(errors.toFile()).start();
            try (OutputStream input = process.getOutputStream()) {
                input.write(stdin.getBytes(UTF_8));
            }
            String stdout = new String(process.getInputStream().readAllBytes(), UTF_8);
            return new Outcome(process.waitFor(), stdout, Files.readString(errors));
        } finally {
            Files.delete(errors);
        }
    }
}
