package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.image.Recipes;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.SpareUsers;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.cgroup.Cgroup;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;

/** A disk that is a folder of the server's. The host makes it and deletes it, and never looks inside. */
final class FolderDisk implements Disk {
    static final Map<String, String> FOLDERS =
            Map.of("workspace", GuestLayout.WORKSPACE, "home", GuestLayout.HOME, "tmp", GuestLayout.TMP);

    private final RuntimeContext context;
    private final Launcher launcher;
    private final RootMounts root;
    private final MachineConfig config;
    private final Path path;
    private final OptionalInt hostUser;
    private boolean isEmpty;

    private FolderDisk(
            RuntimeContext context, Launcher launcher, RootMounts root, MachineConfig config, String name, int user) {
        this.context = context;
        this.launcher = launcher;
        this.root = root;
        this.config = config;
        this.path = context.folder().stored(name);
        this.hostUser = Platform.isRoot() ? OptionalInt.of(user) : OptionalInt.empty();
    }

    /** Sandboxes that share a volume must own its files, so those of one tenant run as one user. */
    static FolderDisk create(RuntimeContext context, Launcher launcher, RootMounts root, MachineConfig config)
            throws IOException, InterruptedException {
        int user = config.builds()
                ? BuildDisks.USER
                : config.volumes().isEmpty()
                        ? SpareUsers.next()
                        : SpareUsers.of(config.volumes().getFirst().tenant());
        FolderDisk disk =
                new FolderDisk(context, launcher, root, config, context.folder().newName("disk"), user);
        disk.isEmpty = true;
        disk.createFolder(disk.path);
        for (String name : FOLDERS.keySet()) {
            disk.createFolder(disk.path.resolve(name));
        }
        if (config.builds()) {
            try {
                disk.createOwnRoot();
            } catch (IOException | InterruptedException e) {
                Threads.finish(disk::delete);
                throw e;
            }
        }
        return disk;
    }

    static FolderDisk open(
            RuntimeContext context, Launcher launcher, RootMounts root, MachineConfig config, String name)
            throws IOException {
        return new FolderDisk(context, launcher, root, config, name, (int)
                Files.getAttribute(context.folder().stored(name), "unix:uid"));
    }

    @Override
    public String name() {
        return String.valueOf(path.getFileName());
    }

    @Override
    public Machine start() throws IOException, InterruptedException {
        AgentLaunch launch = new AgentLaunch(config, context.image(config.image()))
                .withWatchedDisk(
                        context.mounts(config).stream()
                                .map(Mounts.Mount::target)
                                .toList(),
                        isEmpty)
                .withCgroupCounters()
                .withProxies();
        launch.asUnused(isEmpty, context.preloadFor(config))
                .withOtherPython(root.isHost() ? "host " + new File("/usr/bin/python3").lastModified() : "");
        isEmpty = false;
        if (!launcher.cgroups().controls("memory")) {
            // RLIMIT_AS would also count what V8 and the JVM merely reserve.
            launch.withRlimit("DATA", config.memoryBytes());
        }
        if (!launcher.cgroups().controls("pids")) {
            launch.withRlimit("NPROC", GuestLayout.MAX_PROCESSES);
        }
        if (config.gpu()) {
            launch.withVariable("LD_LIBRARY_PATH", GpuMounts.LIBRARIES);
        }
        return MountRetry.of(() -> {
            Cgroup cgroup = createCgroup();
            return BubblewrapMachine.start(
                    () -> process(cgroup, AgentBundle.COMMAND), cgroup, launch, path.resolve("tmp"));
        });
    }

    /** Runs a program in place of the agent, and fails with its output unless it succeeds. */
    void runOnce(List<String> program, Duration deadline) throws IOException, InterruptedException {
        MountRetry.of(() -> {
            Cgroup cgroup = createCgroup();
            try {
                Programs.Outcome outcome = Programs.run(process(cgroup, program), deadline, line -> {});
                if (!outcome.succeeded()) {
                    throw new IOException(outcome.output());
                }
                return outcome;
            } finally {
                cgroup.remove();
            }
        });
    }

    @Override
    public void delete() throws IOException, InterruptedException {
        Folders.delete(path);
    }

    private void createOwnRoot() throws IOException, InterruptedException {
        if (launcher.overlays()) {
            createFolder(path.resolve(Launcher.OWN_ROOT));
            createFolder(path.resolve(Launcher.OVERLAY_WORK));
        } else {
            BuildDisks.copy(root.sources(), path.resolve(Launcher.OWN_ROOT));
        }
    }

    private Cgroup createCgroup() throws IOException, InterruptedException {
        return launcher.cgroups()
                .create(context.folder(), config.vcpu(), config.memoryBytes(), GuestLayout.MAX_PROCESSES);
    }

    private ProcessBuilder process(Cgroup cgroup, List<String> program) throws IOException, InterruptedException {
        ProcessBuilder builder =
                new ProcessBuilder(launcher.command(root, binds(), path, hostUser, cgroup, config, program));
        builder.environment().clear();
        builder.environment()
                .put("PATH", context.image(config.image()).environment().getOrDefault("PATH", GuestLayout.SYSTEM_PATH));
        return builder.directory(new File("/"));
    }

    private List<Launcher.Bind> binds() throws IOException {
        List<Launcher.Bind> binds = new ArrayList<>();
        for (Attachment volume : config.volumes()) {
            Path folder = context.folder().stored(volume.storage());
            createFolder(folder);
            binds.add(new Launcher.Bind(folder, volume.path(), volume.readOnly()));
        }
        context.mounts(config).forEach(mount -> binds.add(new Launcher.Bind(mount.source(), mount.target(), true)));
        if (Recipes.isBuilt(config.image())) {
            for (Launcher.Bind bind : binds) {
                root.refuseLinksOn(bind.target());
            }
        }
        return binds;
    }

    private void createFolder(Path folder) throws IOException {
        Files.createDirectories(folder);
        if (hostUser.isPresent()) {
            SpareUsers.give(folder, hostUser.getAsInt());
        }
    }
}
