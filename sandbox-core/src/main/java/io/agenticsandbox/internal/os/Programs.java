package io.agenticsandbox.internal.os;

import static io.agenticsandbox.ErrorCode.UNSUPPORTED;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.SandboxException;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds and runs the host's programs. */
public final class Programs {
    // Clients start a server with a short PATH, and a user's PATH has no sbin.
    private static final String DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin";
    private static final int KEPT_OUTPUT = 4000;

    // --die-with-parent and PR_SET_PDEATHSIG follow the thread that forked, so it must never end.
    private static final ExecutorService SPAWNER = Executors.newSingleThreadExecutor(Threads.platform("spawner"));

    /** How a program ended, with the end of all that it wrote. */
    public record Outcome(int exitCode, String output) {
        public boolean succeeded() {
            return exitCode == 0;
        }
    }

    private Programs() {}

    public static Optional<Path> find(String name) {
        return Stream.of(String.join(
                                ":", AppArmor.PROGRAM_FOLDER, System.getenv().getOrDefault("PATH", ""), DEFAULT_PATH)
                        .split(":"))
                .filter(folder -> folder.startsWith("/"))
                .map(folder -> Path.of(folder, name))
                .filter(path -> Files.isExecutable(path) && !Files.isDirectory(path))
                .findFirst();
    }

    /** The program's absolute path. */
    public static String require(String name, String debianPackage) {
        return find(name)
                .orElseThrow(() -> new SandboxException(
                        UNSUPPORTED,
                        name + " is not installed. Install it (on Debian: apt install " + debianPackage + ")."))
                .toString();
    }

    public static Process start(ProcessBuilder builder) throws IOException {
        try {
            return Threads.awaitUninterruptibly(SPAWNER.submit(builder::start));
        } catch (ExecutionException e) {
            throw new IOException(requireNonNullElse(e.getCause(), e).getMessage(), e);
        }
    }

    public static Outcome run(Duration deadline, String... command) throws IOException, InterruptedException {
        return run(new ProcessBuilder(command), deadline, line -> {});
    }

    /** Runs a program to its end, or kills it at the deadline. Each line that it writes goes to the listener. */
    public static Outcome run(ProcessBuilder builder, Duration deadline, Consumer<String> listener)
            throws IOException, InterruptedException {
        Process process = start(builder.redirectErrorStream(true));
        process.getOutputStream().close();
        OutputTail tail = new OutputTail(KEPT_OUTPUT);
        Thread reader = Threads.platform("program-output").newThread(() -> {
            try (BufferedReader lines = process.inputReader(UTF_8)) {
                for (String line = lines.readLine(); line != null; line = lines.readLine()) {
                    tail.add(line + "\n");
                    listener.accept(line);
                }
            } catch (IOException closed) {
                tail.add(closed.toString());
            }
        });
        reader.start();
        try {
            if (!process.waitFor(deadline.toMillis(), TimeUnit.MILLISECONDS)) {
                throw new IOException(
                        builder.command().getFirst() + " did not end within " + deadline.toSeconds() + " s");
            }
            reader.join(1000);
            return new Outcome(process.exitValue(), tail.text());
        } finally {
            if (process.isAlive()) {
                process.descendants().forEach(ProcessHandle::destroyForcibly);
                process.toHandle().destroyForcibly();
            }
        }
    }

    /** Runs a program that must succeed. */
    public static String check(Duration deadline, List<String> command, Consumer<String> listener)
            throws IOException, InterruptedException {
        ProcessBuilder builder = new ProcessBuilder(command);
        builder.environment().merge("PATH", DEFAULT_PATH, (own, usual) -> own + ":" + usual);
        Outcome outcome = run(builder, deadline, listener);
        if (!outcome.succeeded()) {
            throw new IOException(command.getFirst() + " ended with " + outcome.exitCode() + ": " + outcome.output());
        }
        return outcome.output();
    }

    /** Like {@code check}, but ties the program to the server, so that it cannot write files during a sweep. */
    public static void checkTied(Duration deadline, String... command) throws IOException, InterruptedException {
        List<String> words = new ArrayList<>();
        find("setpriv").ifPresent(setpriv -> words.addAll(List.of(setpriv.toString(), "--pdeathsig=KILL")));
        words.addAll(List.of(command));
        check(deadline, words, line -> {});
    }

    /** A command that runs a class of this library in a new JVM. */
    public static List<String> javaCommand(Class<?> main, List<String> arguments) {
        String classPath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .map(entry -> Path.of(entry).toAbsolutePath().toString())
                .collect(Collectors.joining(File.pathSeparator));
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                classPath,
                main.getName()));
        command.addAll(arguments);
        return command;
    }

    /** Starts a shell script that outlives this process and the signals sent to its group. */
    public static Process startDetached(String script, List<String> arguments) throws IOException {
        List<String> command = new ArrayList<>();
        find("setsid").ifPresent(setsid -> command.add(setsid.toString()));
        command.addAll(List.of("/bin/sh", "-c", "trap '' INT TERM HUP; " + script, "agentic-sandbox"));
        command.addAll(arguments);
        return start(new ProcessBuilder(command)
                .directory(new File("/"))
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.DISCARD));
    }
}
