package io.agenticsandbox.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A Docker engine that only this soak uses, so that it may be killed. */
final class Engine implements AutoCloseable {
    private final StateDisk disk;
    private final Path folder;
    private Process script;

    Engine(StateDisk disk) throws Exception {
        this.disk = disk;
        // Not under TMPDIR, which may be too long for a socket's path.
        this.folder = Files.createTempDirectory(Path.of("/tmp"), "soak");
        this.script = start();
    }

    Map<String, String> environment() {
        return Map.of("DOCKER_HOST", "unix://" + folder.resolve("docker.sock"));
    }

    void importImage() throws Exception {
        awaitAnswer();
        output(Command.LAUNCHER, "image", "build", "--with", "mmdebstrap", "--runtime", "docker");
    }

    /** As a crash would: containers run on until the next engine finds them. */
    void killAndRestart() throws Exception {
        List<ProcessHandle> children = script.children()
                .flatMap(child -> Stream.concat(Stream.of(child), child.children()))
                .toList();
        // The script goes first, or it would delete the record of what runs.
        script.toHandle().destroyForcibly();
        script.waitFor();
        children.forEach(ProcessHandle::destroyForcibly);
        Files.delete(folder.resolve("docker.pid"));
        // The next engine would take a containerd that is not yet reaped for alive.
        Files.delete(folder.resolve("run/containerd/containerd.pid"));
        Eventually.holds(() -> assertThat(children).noneMatch(ProcessHandle::isAlive));
        script = start();
        awaitAnswer();
    }

    List<String> containers() throws Exception {
        return output("docker", "ps", "--all", "--format", "{{.Names}} {{.State}}");
    }

    /** The first process of each container. */
    List<ProcessHandle> containerProcesses() {
        return shims().stream().flatMap(ProcessHandle::children).toList();
    }

    /** Without the tools volume, which is a part of the image. */
    List<String> volumes() throws Exception {
        return output("docker", "volume", "ls", "--quiet", "--filter", "name=agentic-sandbox-");
    }

    @Override
    public void close() throws IOException, InterruptedException {
        script.getOutputStream().close();
        script.waitFor();
        // A killed engine forgets the shims that it was just starting or stopping.
        containerProcesses().forEach(ProcessHandle::destroyForcibly);
        shims().forEach(ProcessHandle::destroyForcibly);
        Command.run("rm", "-rf", "--one-file-system", folder.toString());
    }

    /** Only this engine's name its folder. */
    private List<ProcessHandle> shims() {
        return ProcessHandle.allProcesses()
                .filter(process -> process.info()
                        .commandLine()
                        .filter(line -> line.contains("containerd-shim") && line.contains(folder + "/"))
                        .isPresent())
                .toList();
    }

    private Process start() throws IOException {
        List<String> words = new ArrayList<>(disk.wrapper());
        words.addAll(List.of(
                Command.CHECKOUT.resolve("build-support/run-dockerd").toString(),
                folder.resolve("data").toString(),
                folder.toString(),
                "0"));
        return new ProcessBuilder(words)
                .redirectErrorStream(true)
                .redirectOutput(log().toFile())
                .start();
    }

    private void awaitAnswer() throws Exception {
        Eventually.holds(
                Calls.HANG,
                () -> assertThat(run("docker", "info").exitCode())
                        .as(Files.readString(log()))
                        .isZero());
    }

    private Path log() {
        return folder.resolve("log");
    }

    private List<String> output(String... words) throws Exception {
        Command.Outcome outcome = run(words);
        assertThat(outcome.exitCode()).as(outcome.stderr()).isZero();
        return outcome.stdout().lines().toList();
    }

    private Command.Outcome run(String... words) throws Exception {
        ProcessBuilder builder = new ProcessBuilder(words);
        builder.environment().remove("DOCKER_CONTEXT");
        builder.environment().putAll(environment());
        return Command.run(builder, "");
    }
}
