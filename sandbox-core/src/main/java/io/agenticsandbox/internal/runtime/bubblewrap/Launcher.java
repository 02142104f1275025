package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.os.IdRange;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.UnpackedLayer;
import io.agenticsandbox.internal.runtime.cgroup.Cgroup;
import io.agenticsandbox.internal.runtime.cgroup.Cgroups;
import io.agenticsandbox.internal.runtime.seccomp.BpfProgram;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * Builds the command line that puts a program in a sandbox.
 *
 * @param options those that this bwrap has. --size came in 0.7, and --disable-userns in 0.8.
 * @param overlay empty for a read-only root with one user
 */
record Launcher(
        String bwrap,
        Set<String> options,
        Path seccompProgram,
        Cgroups cgroups,
        boolean opensLowPorts,
        Optional<Overlay> overlay) {
    /** Runs in the sandbox's new network namespace, while there are still the rights for it. */
    private static final List<String> OPEN_LOW_PORTS =
            List.of("/bin/sh", "-c", "echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start && exec \"$@\"", "sh");

    /** The folder of a build's disk that holds its copy of the image, where there is no overlay. */
    static final String OWN_ROOT = "root";

    static final Path STAGED_DISK = Path.of("/tmp/disk");
    static final Path STAGED_ROOT = Path.of("/tmp/root");

    private static final String BUILD_PROGRAM = "seccomp-build.bpf";
    private static final int SECCOMP_FD = 9;

    private static final String STAGED_BIND = "/tmp/mount-";
    private static final List<String> OWN_MOUNT_POINTS = List.of(
            "/dev", "/proc", "/sys", GpuMounts.FOLDER, GuestLayout.TMP, GuestLayout.WORKSPACE, GuestLayout.HOME);

    /** A folder of the host's in the sandbox. */
    record Bind(Path source, String target, boolean readOnly) {
        String option() {
            return readOnly ? "--ro-bind" : "--bind";
        }
    }

    static Launcher create(ServerFolder server, Cgroups cgroups, Optional<Overlay> overlay)
            throws IOException, InterruptedException {
        String bwrap = Programs.require("bwrap", "bubblewrap");
        Path program = Files.write(server.path().resolve("seccomp.bpf"), BpfProgram.compile(Platform.isArm()));
        Files.write(program.resolveSibling(BUILD_PROGRAM), BpfProgram.compileForBuild(Platform.isArm()));
        return new Launcher(bwrap, optionsOf(bwrap), program, cgroups, true, overlay);
    }

    /** Returns the options that this bwrap supports, taken from the first word of each line of its help. */
    private static Set<String> optionsOf(String bwrap) throws IOException, InterruptedException {
        Set<String> firstWords = ConcurrentHashMap.newKeySet();
        Programs.run(
                new ProcessBuilder(bwrap, "--help"),
                Duration.ofSeconds(10),
                line -> firstWords.add(line.strip().split(" ", 2)[0]));
        return Set.copyOf(firstWords);
    }

    /** For hosts that allow no nested user namespace, or keep /proc/sys read-only. */
    Launcher withoutLowPorts() {
        return new Launcher(bwrap, options, seccompProgram, cgroups, false, overlay);
    }

    Launcher withoutCgroups() {
        return new Launcher(bwrap, options, seccompProgram, Cgroups.none(), opensLowPorts, overlay);
    }

    Launcher withoutOverlay() {
        return new Launcher(bwrap, options, seccompProgram, cgroups, opensLowPorts, Optional.empty());
    }

    Optional<IdRange> ids() {
        return overlay.map(Overlay::ids);
    }

    Map<String, String> limits() {
        Map<String, String> limits = new LinkedHashMap<>();
        String withoutCgroup = "for each process only (rlimit)"
                + (options.contains("--size") ? "" : "; limiting /dev/shm needs bubblewrap 0.7 or later");
        limits.put("memory", cgroups.controls("memory") ? cgroups.label() : withoutCgroup);
        limits.put("cpu", cgroups.controls("cpu") ? cgroups.label() : "not enforced");
        limits.put("processes", cgroups.controls("pids") ? cgroups.label() : "rlimit");
        limits.put("disk", "watched from inside and from the host");
        return limits;
    }

    /** With a host user, the caller is root and the sandbox becomes that user. */
    List<String> command(
            SandboxRoot root,
            List<Bind> data,
            Path disk,
            Optional<LayerMount> layer,
            OptionalInt hostUser,
            Cgroup cgroup,
            MachineConfig config,
            List<String> program)
            throws IOException {
        Path filter =
                config.builds() && overlay.isEmpty() ? seccompProgram.resolveSibling(BUILD_PROGRAM) : seccompProgram;
        List<String> command =
                new ArrayList<>(List.of("/bin/sh", "-c", "exec \"$@\" " + SECCOMP_FD + "<\"$0\"", filter.toString()));
        List<Bind> binds = new ArrayList<>(data);
        root.tools().ifPresent(tools -> binds.add(new Bind(tools, GuestLayout.TOOLS, true)));
        boolean isStaged = hostUser.isPresent() || overlay.isPresent();
        Path diskAt = isStaged ? STAGED_DISK : disk;
        Map<String, Path> folders = folders(diskAt, layer.isPresent(), config);
        if (isStaged) {
            command.addAll(stage(root, binds, disk, layer, folders, hostUser));
        } else if (opensLowPorts) {
            command.addAll(List.of(
                    bwrap,
                    "--die-with-parent",
                    "--unshare-user",
                    "--uid",
                    "0",
                    "--gid",
                    "0",
                    "--cap-add",
                    "ALL",
                    "--unshare-net",
                    "--dev-bind",
                    "/",
                    "/",
                    "--"));
            command.addAll(OPEN_LOW_PORTS);
        }
        command.addAll(isolation(config));
        command.addAll(
                rootMounts(root.mounts(), isStaged ? STAGED_ROOT : root.mounts().sources(), diskAt, config));
        command.addAll(kernelMounts(cgroup, config, layer.isPresent()));
        folders.forEach((target, source) -> command.addAll(List.of("--bind", source.toString(), target)));
        for (int index = 0; index < binds.size(); index++) {
            Bind bind = binds.get(index);
            command.addAll(List.of(
                    bind.option(),
                    isStaged ? STAGED_BIND + index : bind.source().toString(),
                    bind.target()));
        }
        command.addAll(config.builds() || overlay.isPresent() ? List.of() : List.of("--remount-ro", "/"));
        command.addAll(List.of("--setenv", "PATH", root.image().config().path(), "--chdir", "/", "--"));
        command.addAll(program);
        return cgroup.around(ids().map(range -> range.asOwner(command)).orElse(command));
    }

    /** Where a disk's folders are, by their paths in the guest. */
    static Map<String, Path> folders(Path disk, boolean hasLayer, MachineConfig config) {
        Map<String, Path> folders = new HashMap<>();
        FolderDisk.foldersOf(config)
                .forEach((name, target) -> folders.put(
                        target,
                        (hasLayer && UnpackedLayer.FOLDERS.containsKey(name) ? LayerMount.MERGED : disk)
                                .resolve(name)));
        return folders;
    }

    /** The sandbox's user cannot pass through the server's private folders, so an outer bwrap first shows them in /tmp. */
    private List<String> stage(
            SandboxRoot root,
            List<Bind> binds,
            Path disk,
            Optional<LayerMount> layer,
            Map<String, Path> folders,
            OptionalInt hostUser) {
        List<String> words =
                new ArrayList<>(List.of(bwrap, "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp"));
        for (int index = 0; index < binds.size(); index++) {
            words.addAll(
                    List.of(binds.get(index).option(), binds.get(index).source().toString(), STAGED_BIND + index));
        }
        words.addAll(opensLowPorts ? List.of("--unshare-net") : List.of());
        words.addAll(List.of(
                "--bind",
                disk.toString(),
                STAGED_DISK.toString(),
                "--ro-bind",
                root.mounts().sources().toString(),
                STAGED_ROOT.toString()));
        layer.ifPresent(mount -> words.addAll(List.of(
                "--ro-bind",
                mount.folder().toString(),
                LayerMount.STAGED.toString(),
                "--dir",
                LayerMount.MERGED.toString())));
        words.addAll(List.of("--dir", Overlay.MERGED.toString(), "--chdir", "/", "--"));
        words.addAll(opensLowPorts ? OPEN_LOW_PORTS : List.of());
        layer.ifPresent(mount -> words.addAll(mount.setUp(STAGED_DISK)));
        overlay.ifPresent(layers -> words.addAll(layers.setUp(
                STAGED_ROOT,
                STAGED_DISK,
                folders,
                hostUser.orElse(layers.ids().sharedUser()),
                Stream.concat(OWN_MOUNT_POINTS.stream(), binds.stream().map(Bind::target))
                        .toList())));
        hostUser.ifPresent(user -> words.addAll(List.of(
                Programs.require("setpriv", "util-linux"),
                "--reuid=" + user,
                "--regid=" + user,
                "--clear-groups",
                "--pdeathsig=KILL",
                "--")));
        return words;
    }

    private List<String> isolation(MachineConfig config) {
        List<String> arguments = new ArrayList<>(List.of(
                bwrap,
                "--unshare-all",
                "--unshare-user",
                "--hostname",
                GuestLayout.HOSTNAME,
                "--as-pid-1",
                "--die-with-parent",
                "--new-session",
                "--cap-drop",
                "ALL",
                "--seccomp",
                Integer.toString(SECCOMP_FD)));
        if (opensLowPorts) {
            arguments.add("--share-net"); // With the outer bwrap, which has made a new one.
        }
        if (overlay.isPresent()) {
            arguments.addAll(Overlay.BWRAP_OPTIONS);
            GuestLayout.ROOT_CAPABILITIES.forEach(name -> arguments.addAll(List.of("--cap-add", "CAP_" + name)));
            return arguments;
        }
        String uid = Integer.toString(config.builds() ? 0 : GuestLayout.UID);
        arguments.addAll(List.of("--uid", uid, "--gid", uid));
        // It works with one id only. The seccomp program refuses new namespaces on its own.
        if (options.contains("--disable-userns")) {
            arguments.add("--disable-userns");
        }
        if (config.builds()) {
            // These reach only the files of the one id that its user namespace has.
            arguments.addAll(List.of("--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"));
        }
        return arguments;
    }

    private List<String> rootMounts(RootMounts root, Path rootAt, Path disk, MachineConfig config) {
        if (overlay.isPresent()) {
            return List.of("--bind", Overlay.MERGED.toString(), "/");
        }
        return config.builds() ? List.of("--bind", disk.resolve(OWN_ROOT).toString(), "/") : root.arguments(rootAt);
    }

    List<String> kernelMounts(Cgroup cgroup, MachineConfig config, boolean hasLayer) throws IOException {
        List<String> arguments = new ArrayList<>(List.of("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/sys"));
        if (config.gpu()) {
            arguments.addAll(List.of("--tmpfs", GpuMounts.FOLDER));
            arguments.addAll(GpuMounts.arguments(Path.of("/")));
            arguments.addAll(List.of("--remount-ro", GpuMounts.FOLDER));
        }
        if (overlay.isPresent()) {
            arguments.addAll(
                    List.of("--ro-bind", STAGED_DISK.resolve(Overlay.UPPER).toString(), GuestLayout.UPPER_LAYER));
        }
        arguments.addAll(hasLayer ? LayerMount.agentMounts(STAGED_DISK) : List.of());
        cgroup.counterFiles()
                .forEach((name, file) ->
                        arguments.addAll(List.of("--ro-bind", file.toString(), "/sys/fs/cgroup/" + name)));
        // Files in memory are outside every rlimit, so without a cgroup only a size bounds them.
        if (options.contains("--size")) {
            arguments.addAll(List.of("--size", Long.toString(config.memoryBytes() / 2)));
        }
        arguments.addAll(
                List.of("--perms", "1777", "--tmpfs", "/dev/shm", "--remount-ro", "/dev", "--remount-ro", "/sys"));
        return arguments;
    }
}
