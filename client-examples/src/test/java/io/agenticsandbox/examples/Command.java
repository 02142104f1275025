package io.agenticsandbox.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A program that a test runs to its end. */
final class Command {
    private final ProcessBuilder builder;
    private String input = "";

    record Outcome(int exitCode, String stdout, String stderr) {}

    Command(String... words) {
        builder = new ProcessBuilder(words);
    }

    Command arguments(List<String> words) {
        builder.command().addAll(words);
        return this;
    }

    Command variable(String name, String value) {
        builder.environment().put(name, value);
        return this;
    }

    Command folder(Path folder) {
        builder.directory(folder.toFile());
        return this;
    }

    Command input(String text) {
        input = text;
        return this;
    }

    /** The standard output of a run that must succeed. */
    String output() throws IOException, InterruptedException {
        Outcome outcome = run();
        assertThat(outcome.exitCode())
                .as("exit code of %s%n%s%s", builder.command(), outcome.stdout(), outcome.stderr())
                .isZero();
        return outcome.stdout();
    }

    Outcome run() throws IOException, InterruptedException {
        Path stdout = Files.createTempFile("command", ".out");
        Path stderr = Files.createTempFile("command", ".err");
        try {
            Process process = builder.redirectOutput(stdout.toFile())
                    .redirectError(stderr.toFile())
                    .start();
            try {
                process.getOutputStream().write(input.getBytes(UTF_8));
                process.getOutputStream().close();
                process.waitFor();
            } finally {
                stop(process);
            }
            return new Outcome(process.exitValue(), Files.readString(stdout), Files.readString(stderr));
        } finally {
            Files.delete(stdout);
            Files.delete(stderr);
        }
    }

    static void stop(Process process) {
        process.destroy();
        process.onExit().completeOnTimeout(process, 20, TimeUnit.SECONDS).join();
        process.destroyForcibly().onExit().join();
    }
}
