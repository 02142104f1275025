package io.agenticsandbox.server.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.Host;
import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.Isolation;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** The same work without a sandbox server. */
final class Baselines {
    /** A baseline has no job where its program is not installed. */
    record Baseline(String name, Optional<Job> job) {}

    private static final String CODE = "print(6 * 7)";

    private final Settings settings;
    private final Consumer<String> progress;

    Baselines(Settings settings, Consumer<String> progress) {
        this.settings = settings;
        this.progress = progress;
    }

    Settings settings() {
        return settings;
    }

    /** The system's own: a version manager's shim would add its own start. */
    Baseline python() throws InterruptedException {
        return program("python3 -c", List.of("/usr/bin/python3", "-c", CODE), "42\n");
    }

    Baseline node() throws InterruptedException {
        return program("node -e 0", List.of("node", "-e", "0"), "");
    }

    Baseline bash() throws InterruptedException {
        return program("bash -c true", List.of("/bin/bash", "-c", "true"), "");
    }

    /** In all namespaces, on the host's own files. */
    Baseline bubblewrap() throws InterruptedException {
        return program(
                "bwrap … python3 -c",
                List.of(
                        "bwrap",
                        "--unshare-all",
                        "--die-with-parent",
                        "--ro-bind",
                        "/",
                        "/",
                        "--proc",
                        "/proc",
                        "--dev",
                        "/dev",
                        "/usr/bin/python3",
                        "-c",
                        CODE),
                "42\n");
    }

    /**
     * A command on the image's own programs, with nothing around it but a change of root, and with this folder as /tmp.
     * Empty without bubblewrap or the image.
     */
    private Optional<List<String>> bare(Path folder, String line) throws InterruptedException {
        try {
            Host host = Host.with(settings.withRuntime(RuntimeKind.BUBBLEWRAP).withMinIsolation(Isolation.CONTAINER));
            host.chooseRuntime();
            return Optional.of(List.of(
                    "bwrap",
                    "--ro-bind",
                    host.buildImage(ImageBuilder.AUTO, progress),
                    "/",
                    "--bind",
                    folder.toString(),
                    "/tmp",
                    "--proc",
                    "/proc",
                    "--dev",
                    "/dev",
                    "--chdir",
                    "/tmp",
                    "/usr/bin/env",
                    "-i",
                    "PATH=/usr/bin:/bin",
                    "HOME=/tmp",
                    "MPLBACKEND=Agg",
                    "bash",
                    "-c",
                    line));
        } catch (SandboxException absent) {
            return Optional.empty();
        }
    }

    Baseline bare(String name, Path folder, String line, String expected) throws InterruptedException {
        Optional<List<String>> command = bare(folder, line);
        return command.isEmpty() ? new Baseline(name, Optional.empty()) : program(name, command.get(), expected);
    }

    Baseline dockerRun() throws InterruptedException {
        String name = "docker run --rm IMAGE python3 -c";
        Optional<String> image = dockerImage();
        // With no network to set up, this is Docker's quicker case.
        return image.isEmpty()
                ? new Baseline(name, Optional.empty())
                : program(
                        name,
                        List.of("docker", "run", "--rm", "--network=none", image.get(), "python3", "-c", CODE),
                        "42\n");
    }

    /** The sandboxes' own image, if there is a Docker engine. */
    Optional<String> dockerImage() throws InterruptedException {
        try {
            Host docker = Host.with(settings.withRuntime(RuntimeKind.DOCKER).withMinIsolation(Isolation.CONTAINER));
            docker.chooseRuntime();
            return Optional.of(docker.buildImage(ImageBuilder.AUTO, progress));
        } catch (SandboxException noDocker) {
            return Optional.empty();
        }
    }

    private static Baseline program(String name, List<String> command, String expected) throws InterruptedException {
        Job job = () -> run(command, expected);
        try {
            job.run();
            return new Baseline(name, Optional.of(job));
        } catch (IOException absent) {
            return new Baseline(name, Optional.empty());
        }
    }

    static void run(List<String> command, String expected) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        if (process.waitFor() != 0 || !output.equals(expected)) {
            throw new IOException(command.getFirst() + " gave a wrong answer: " + output);
        }
    }
}
