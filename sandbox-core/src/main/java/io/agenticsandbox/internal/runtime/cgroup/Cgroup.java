package io.agenticsandbox.internal.runtime.cgroup;

import io.agenticsandbox.internal.os.Platform;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeMap;

/** The limits of one machine: one folder in version 2, and one for each controller in version 1. */
public final class Cgroup {
    private static final long CPU_PERIOD_MICROS = 100_000;
    private static final int REMOVAL_TRIES = 500;
    private static final Duration REMOVAL_PAUSE = Duration.ofMillis(10);

    private final Map<String, Path> folders;
    private final boolean unified;

    Cgroup(Map<String, Path> folders, boolean unified) {
        this.folders = folders;
        this.unified = unified;
    }

    /** Wraps a command so that it joins the cgroup before it runs, and no child can start outside the cgroup. */
    public List<String> around(List<String> command) {
        List<String> wrapped = new ArrayList<>(List.of(
                "/bin/sh",
                "-c",
                "while [ \"$1\" != -- ]; do echo 0 >\"$1\" || exit; shift; done; shift; exec \"$@\"",
                "sh"));
        wrapped.addAll(joinFiles());
        wrapped.add("--");
        wrapped.addAll(command);
        return wrapped;
    }

    /** A process joins by writing 0 to each. Through `tasks`, it skips a global lock that costs milliseconds. */
    public List<String> joinFiles() {
        return distinctFolders().stream()
                .map(folder ->
                        folder.resolve(unified ? "cgroup.procs" : "tasks").toString())
                .toList();
    }

    /** The files that count hits of the limits, by their usual paths below /sys/fs/cgroup. */
    public Map<String, Path> counterFiles() {
        Map<String, Path> files = new TreeMap<>();
        folders.forEach((controller, folder) -> {
            String name = controller.equals("memory") && !unified ? "memory.oom_control" : controller + ".events";
            if (!controller.equals("cpu")) {
                files.put(unified ? name : controller + "/" + name, folder.resolve(name));
            }
        });
        return files;
    }

    public OptionalLong memoryBytes() {
        Path folder = folders.get("memory");
        String used = folder == null
                ? ""
                : Platform.kernelFile(folder.resolve(unified ? "memory.current" : "memory.usage_in_bytes"));
        return used.isEmpty() ? OptionalLong.empty() : OptionalLong.of(Long.parseLong(used));
    }

    public void remove() throws IOException, InterruptedException {
        for (Path folder : distinctFolders()) {
            remove(folder);
        }
    }

    void limit(int vcpu, long memoryBytes, int processes) throws IOException {
        for (Path folder : distinctFolders()) {
            Files.createDirectory(folder);
        }
        long quota = vcpu * CPU_PERIOD_MICROS;
        set("pids", "pids.max", processes);
        if (unified) {
            set("memory", "memory.max", memoryBytes);
            setIfPresent("memory", "memory.swap.max", 0);
            setIfPresent("cpu", "cpu.max", quota + " " + CPU_PERIOD_MICROS);
        } else {
            set("memory", "memory.limit_in_bytes", memoryBytes);
            setIfPresent("memory", "memory.memsw.limit_in_bytes", memoryBytes);
            // Version 1 refuses a quota above its parent's, and one that covers every core limits nothing.
            if (vcpu < Runtime.getRuntime().availableProcessors()) {
                setIfPresent("cpu", "cpu.cfs_quota_us", quota);
            }
        }
    }

    static void remove(Path folder) throws IOException, InterruptedException {
        for (int tries = 1; ; tries++) {
            try {
                Files.deleteIfExists(folder);
                return;
            } catch (IOException busy) {
                if (tries == REMOVAL_TRIES) {
                    throw busy;
                }
            }
            Platform.kernelFile(folder.resolve("cgroup.procs"))
                    .lines()
                    .flatMap(pid -> ProcessHandle.of(Long.parseLong(pid)).stream())
                    .forEach(ProcessHandle::destroyForcibly);
            Thread.sleep(REMOVAL_PAUSE);
        }
    }

    private void set(String controller, String file, Object value) throws IOException {
        Path folder = folders.get(controller);
        if (folder != null) {
            Files.writeString(folder.resolve(file), value.toString());
        }
    }

    private void setIfPresent(String controller, String file, Object value) throws IOException {
        Path folder = folders.get(controller);
        if (folder != null && Files.exists(folder.resolve(file))) {
            set(controller, file, value);
        }
    }

    private Set<Path> distinctFolders() {
        return new LinkedHashSet<>(folders.values());
    }
}
