package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.cgroup.Cgroup;
import io.agenticsandbox.internal.runtime.cgroup.Cgroups;
import io.agenticsandbox.internal.runtime.seccomp.BpfProgram;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Builds the command line that puts a program in a sandbox.
 *
 * @param options those that this bwrap has. --size came in 0.7, --disable-userns in 0.8 and --overlay-src in 0.11.
 */
record Launcher(
        String bwrap,
        Set<String> options,
        Path seccompProgram,
        Cgroups cgroups,
        boolean opensLowPorts,
        boolean overlays) {
    /** Runs in the sandbox's new network namespace, while there are still the rights for it. */
    private static final List<String> OPEN_LOW_PORTS =
            List.of("/bin/sh", "-c", "echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start && exec \"$@\"", "sh");

    /** The folder of a build's disk that holds its copy of the image, or the changes of its overlay. */
    static final String OWN_ROOT = "root";

    static final String OVERLAY_WORK = "work";

    private static final String BUILD_PROGRAM = "seccomp-build.bpf";
    private static final int SECCOMP_FD = 9;
    private static final Path STAGED_DISK = Path.of("/tmp/disk");
    private static final Path STAGED_ROOT = Path.of("/tmp/root");

    /** A folder of the host's in the sandbox. */
    record Bind(Path source, String target, boolean readOnly) {}

    static Launcher create(ServerFolder server, Cgroups cgroups) throws IOException, InterruptedException {
        String bwrap = Programs.require("bwrap", "bubblewrap");
        Path program = Files.write(server.path().resolve("seccomp.bpf"), BpfProgram.compile(Platform.isArm()));
        Files.write(program.resolveSibling(BUILD_PROGRAM), BpfProgram.compileForBuild(Platform.isArm()));
        return new Launcher(bwrap, optionsOf(bwrap), program, cgroups, true, false);
    }

    /** Each begins a line of the help. */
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
        return new Launcher(bwrap, options, seccompProgram, cgroups, false, overlays);
    }

    Launcher withoutCgroups() {
        return new Launcher(bwrap, options, seccompProgram, Cgroups.none(), opensLowPorts, overlays);
    }

    /** A build's root is then an overlay on the image, whose files its user must own. */
    Launcher withOverlay() {
        return new Launcher(bwrap, options, seccompProgram, cgroups, opensLowPorts, true);
    }

    Map<String, String> limits() {
        Map<String, String> limits = new LinkedHashMap<>();
        String withoutCgroup = "for each process only (rlimit)"
                + (options.contains("--size") ? "" : "; limiting /dev/shm needs bubblewrap 0.7 or later");
        limits.put("memory", cgroups.controls("memory") ? cgroups.label() : withoutCgroup);
        limits.put("cpu", cgroups.controls("cpu") ? cgroups.label() : "not enforced");
        limits.put("processes", cgroups.controls("pids") ? cgroups.label() : "rlimit");
        limits.put("disk", "soft (watched from inside)");
        return limits;
    }

    /** With a host user, the caller is root and the sandbox becomes that user. */
    List<String> command(
            RootMounts root,
            List<Bind> data,
            Path disk,
            OptionalInt hostUser,
            Cgroup cgroup,
            MachineConfig config,
            List<String> program)
            throws IOException {
        Path filter = config.builds() ? seccompProgram.resolveSibling(BUILD_PROGRAM) : seccompProgram;
        List<String> command =
                new ArrayList<>(List.of("/bin/sh", "-c", "exec \"$@\" " + SECCOMP_FD + "<\"$0\"", filter.toString()));
        List<String> staging = new ArrayList<>();
        List<String> binds = new ArrayList<>();
        for (Bind mount : data) {
            String staged = "/tmp/mount-" + binds.size();
            String option = mount.readOnly() ? "--ro-bind" : "--bind";
            staging.addAll(List.of(option, mount.source().toString(), staged));
            binds.addAll(List.of(
                    option, hostUser.isPresent() ? staged : mount.source().toString(), mount.target()));
        }
        if (hostUser.isPresent()) {
            command.addAll(List.of(bwrap, "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp"));
            command.addAll(staging);
            command.addAll(opensLowPorts ? List.of("--unshare-net") : List.of());
            command.addAll(becomeUser(hostUser.getAsInt(), disk, root.sources()));
            command.addAll(isolate(root, STAGED_ROOT, STAGED_DISK, cgroup, config));
        } else {
            if (opensLowPorts) {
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
            command.addAll(isolate(root, root.sources(), disk, cgroup, config));
        }
        command.addAll(binds);
        command.addAll(config.builds() ? List.of() : List.of("--remount-ro", "/"));
        command.addAll(List.of("--chdir", "/", "--"));
        command.addAll(program);
        return cgroup.around(command);
    }

    /** That user cannot pass through root's private folders, so an outer bwrap first shows them where it can. */
    private List<String> becomeUser(int user, Path disk, Path rootSources) {
        List<String> words = new ArrayList<>(List.of(
                "--bind",
                disk.toString(),
                STAGED_DISK.toString(),
                "--ro-bind",
                rootSources.toString(),
                STAGED_ROOT.toString(),
                "--chdir",
                "/",
                "--"));
        words.addAll(opensLowPorts ? OPEN_LOW_PORTS : List.of());
        words.addAll(List.of(
                Programs.require("setpriv", "util-linux"),
                "--reuid=" + user,
                "--regid=" + user,
                "--clear-groups",
                "--pdeathsig=KILL",
                "--"));
        return words;
    }

    private List<String> isolate(RootMounts root, Path rootAt, Path disk, Cgroup cgroup, MachineConfig config)
            throws IOException {
        String uid = Integer.toString(config.builds() ? 0 : GuestLayout.UID);
        List<String> arguments = new ArrayList<>(List.of(
                bwrap,
                "--unshare-all",
                "--unshare-user",
                "--uid",
                uid,
                "--gid",
                uid,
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
        // Older versions lack the option. The seccomp program refuses new namespaces on its own.
        if (options.contains("--disable-userns")) {
            arguments.add("--disable-userns");
        }
        if (config.builds()) {
            // These reach only the files of the one id that its user namespace has.
            arguments.addAll(List.of("--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"));
            String own = disk.resolve(OWN_ROOT).toString();
            arguments.addAll(
                    overlays
                            ? List.of(
                                    "--overlay-src",
                                    rootAt.toString(),
                                    "--overlay",
                                    own,
                                    disk.resolve(OVERLAY_WORK).toString(),
                                    "/")
                            : List.of("--bind", own, "/"));
        } else {
            arguments.addAll(root.arguments(rootAt));
        }
        arguments.addAll(List.of("--proc", "/proc", "--dev", "/dev"));
        if (config.gpu()) {
            arguments.addAll(GpuMounts.arguments(Path.of("/")));
        }
        // Files in memory are outside every rlimit, so without a cgroup only a size bounds them.
        if (options.contains("--size")) {
            arguments.addAll(List.of("--size", Long.toString(config.memoryBytes() / 2)));
        }
        arguments.addAll(List.of("--tmpfs", "/dev/shm", "--remount-ro", "/dev"));
        FolderDisk.FOLDERS.forEach((name, target) ->
                arguments.addAll(List.of("--bind", disk.resolve(name).toString(), target)));
        cgroup.counterFiles()
                .forEach((name, file) ->
                        arguments.addAll(List.of("--ro-bind", file.toString(), "/sys/fs/cgroup/" + name)));

        return arguments;
    }
}
