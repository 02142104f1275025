package io.agenticsandbox.server.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** What one server has made on the host, found by the random id that all of it bears. */
public record Machines(String runtime, Path folder) {
    /** Of the only server that has used this state folder. */
    public static Machines of(String runtime, Path state) throws IOException {
        try (Stream<Path> servers = Files.list(state.resolve("servers"))) {
            List<Path> folders = servers.toList();
            assertThat(folders).hasSize(1);
            return new Machines(runtime, folders.getFirst());
        }
    }

    /** Containers, processes and cgroups. */
    public List<String> alive() throws IOException, InterruptedException {
        List<String> found = new ArrayList<>(containers());
        processes().forEach(process -> found.add(process.toString()));
        found.addAll(lines("find", "/sys/fs/cgroup", "-maxdepth", "8", "-type", "d", "-name", "*" + id() + "*"));
        return found;
    }

    /** The id of the server's only container, running or stopped. */
    public String onlyContainer() throws IOException, InterruptedException {
        List<String> containers = containers();
        assertThat(containers).hasSize(1);
        return containers.getFirst();
    }

    public List<String> volumes() throws IOException, InterruptedException {
        return switch (runtime) {
            case "docker" -> lines("docker", "volume", "ls", "-q", "--filter", label());
            case "kubernetes" -> Kubectl.names("persistentvolumeclaims", selector());
            default -> List.of();
        };
    }

    /** Kills the machines behind the server's back, and spares its reaper. */
    public void kill() throws IOException, InterruptedException {
        if (runtime.equals("kubernetes")) {
            killSandboxContainers();
            return;
        }
        List<String> containers = containers();
        List<ProcessHandle> machines = processes().stream()
                .filter(process -> !commandLine(process).contains("Reaper"))
                .toList();
        assertThat(containers.size() + machines.size()).isPositive();
        machines.forEach(ProcessHandle::destroyForcibly);
        if (!containers.isEmpty()) {
            Command.run(Stream.concat(Stream.of("docker", "kill"), containers.stream())
                    .toArray(String[]::new));
        }
    }

    public List<ProcessHandle> processes() {
        return ProcessHandle.allProcesses()
                .filter(process -> commandLine(process).contains(id()))
                .toList();
    }

    private List<String> containers() throws IOException, InterruptedException {
        return switch (runtime) {
            case "docker" -> lines("docker", "ps", "-aq", "--filter", label());
            case "kubernetes" -> Kubectl.names("pods", selector());
            default -> List.of();
        };
    }

    /** As the kernel does when a container is out of memory. The Pods and their sidecars stay. */
    private void killSandboxContainers() throws IOException, InterruptedException {
        List<String> running = Kubectl.run(
                        "get",
                        "pods",
                        "-l",
                        selector(),
                        "-o",
                        "jsonpath={range .items[*].status.containerStatuses[?(@.name=='sandbox')]}{.containerID}{'\\n'}{end}")
                .lines()
                .filter(id -> !id.isEmpty())
                .toList();
        assertThat(running).isNotEmpty();
        for (String container : running) {
            Command.run("ctr", "tasks", "kill", "--signal", "KILL", container.replace("containerd://", ""));
        }
    }

    public String selector() {
        return "agenticsandbox.io/server=" + id();
    }

    private String id() {
        return folder.getFileName().toString();
    }

    private String label() {
        return "label=io.agenticsandbox.server=" + id();
    }

    private static String commandLine(ProcessHandle process) {
        try {
            return Files.readString(Path.of("/proc/" + process.pid() + "/cmdline"), ISO_8859_1);
        } catch (IOException ended) {
            return "";
        }
    }

    private static List<String> lines(String... command) throws IOException, InterruptedException {
        return Command.run(command).stdout().lines().toList();
    }
}
