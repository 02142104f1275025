package io.agenticsandbox.internal.runtime.cgroup;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.ServerFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The places in which this process may make cgroups, by controller. */
public final class Cgroups {
    private static final String NOTE = "cgroups";
    private static final List<String> CONTROLLERS = List.of("memory", "pids", "cpu");

    private static final Path MOUNT = Path.of("/sys/fs/cgroup");
    static final Path MEMBERSHIPS = Path.of("/proc/self/cgroup");

    private final Map<String, Path> parents;
    private final boolean unified;
    private final String remedy;

    private Cgroups(Map<String, Path> parents, boolean unified, String remedy) {
        this.parents = parents;
        this.unified = unified;
        this.remedy = remedy;
    }

    public static Cgroups none() {
        return new Cgroups(Map.of(), false, "");
    }

    /** Under systemd, this first moves the process to a cgroup that it may divide. */
    public static synchronized Cgroups acquire() throws InterruptedException {
        if (isUnified(MOUNT) && Systemd.isRunning()) {
            try {
                Systemd.enterDelegatedUnit(MOUNT, CONTROLLERS);
            } catch (IOException e) {
                return new Cgroups(
                        Map.of(),
                        true,
                        "systemd gives the server no cgroups ("
                                + String.valueOf(e.getMessage()).strip()
                                + "), so sandboxes have no CPU limit. Run it from a login, or in a unit with Delegate=yes.");
            }
        }
        return discover();
    }

    public static Cgroups discover() {
        return discover(MOUNT, Platform.kernelFile(MEMBERSHIPS));
    }

    static Cgroups discover(Path mount, String memberships) {
        if (isUnified(mount)) {
            return new Cgroups(
                    unifiedPath(mount, memberships)
                            .map(own -> delegatingAncestor(mount, own))
                            .orElse(Map.of()),
                    true,
                    "");
        }
        Map<String, Path> parents = new LinkedHashMap<>();
        for (String line : memberships.lines().toList()) {
            String[] fields = line.split(":", 3);
            for (String controller : CONTROLLERS) {
                // Below our own cgroup, so that sandboxes stay inside whatever limits the server has.
                Path own = mount.resolve(controller).resolve(fields[2].substring(1));
                if (List.of(fields[1].split(",")).contains(controller) && Files.isWritable(own)) {
                    parents.put(controller, own);
                }
            }
        }
        return new Cgroups(parents, false, "");
    }

    static Optional<Path> unifiedPath(Path mount, String memberships) {
        return memberships
                .lines()
                .filter(line -> line.startsWith("0::/"))
                .findFirst()
                .map(line -> mount.resolve(line.substring("0::/".length())));
    }

    private static boolean isUnified(Path mount) {
        return Files.exists(mount.resolve("cgroup.controllers"));
    }

    /** Version 2 gives controllers only to the children of a cgroup that holds no process, so never to ours. */
    private static Map<String, Path> delegatingAncestor(Path mount, Path own) {
        for (Path group = own; group != null && group.startsWith(mount); group = group.getParent()) {
            List<String> offered = List.of(
                    Platform.kernelFile(group.resolve("cgroup.subtree_control")).split(" "));
            if (offered.contains("memory") && Files.isWritable(group.resolve("cgroup.procs"))) {
                Path parent = group;
                return CONTROLLERS.stream()
                        .filter(offered::contains)
                        .collect(Collectors.toMap(name -> name, name -> parent));
            }
        }
        return Map.of();
    }

    public boolean controls(String controller) {
        return parents.containsKey(controller);
    }

    /** What the operator can do about missing cgroups, or nothing. */
    public String remedy() {
        return remedy;
    }

    public String label() {
        return unified ? "cgroup v2" : "cgroup v1";
    }

    /** Must come before the first {@link #create}, so that a sweep knows where to look. */
    public void recordIn(ServerFolder folder) throws IOException {
        folder.note(
                NOTE, parents.values().stream().map(Path::toString).distinct().toList());
    }

    public Cgroup create(ServerFolder owner, int vcpu, long memoryBytes, int processes)
            throws IOException, InterruptedException {
        String name = prefix(owner) + Ids.randomHex(4);
        Map<String, Path> folders = new LinkedHashMap<>();
        parents.forEach((controller, parent) -> folders.put(controller, parent.resolve(name)));
        Cgroup group = new Cgroup(folders, unified);
        try {
            group.limit(vcpu, memoryBytes, processes);
            return group;
        } catch (IOException e) {
            group.remove();
            throw e;
        }
    }

    /** Ends the processes in a server's cgroups, and removes them. */
    public static void sweep(ServerFolder owner) throws IOException, InterruptedException {
        Set<Path> places = new HashSet<>(discover().parents.values());
        owner.noted(NOTE).forEach(parent -> places.add(Path.of(parent)));
        for (Path parent : places) {
            for (Path folder : Folders.list(parent)) {
                if (String.valueOf(folder.getFileName()).startsWith(prefix(owner))) {
                    Cgroup.remove(folder);
                }
            }
        }
    }

    private static String prefix(ServerFolder owner) {
        return "agentic-sandbox-" + owner.id() + "-";
    }
}
