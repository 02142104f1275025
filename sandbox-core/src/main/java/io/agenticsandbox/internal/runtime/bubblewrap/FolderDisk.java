package io.agenticsandbox.internal.runtime.bubblewrap;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.SpareUsers;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.DiskWatch;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.internal.runtime.cgroup.Cgroup;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A disk that is a folder of the server's. The host makes it, measures it and deletes it, and reads nothing in it. */
final class FolderDisk implements Disk {
    static final Map<String, String> FOLDERS =
            Map.of("workspace", GuestLayout.WORKSPACE, "home", GuestLayout.HOME, "tmp", GuestLayout.TMP);

    private static final Duration MAX_COPY_TIME = Duration.ofMinutes(30);

    private final RuntimeContext context;
    private final Launcher launcher;
    private final SandboxRoot root;
    private final MachineConfig config;
    private final Path path;
    private final OptionalInt hostUser;
    private final Optional<LayerMount> layer;
    private boolean isNew;
    private @Nullable ForkServer forks;

    private FolderDisk(
            RuntimeContext context,
            Launcher launcher,
            SandboxRoot root,
            MachineConfig config,
            String name,
            int ownUser,
            Optional<LayerMount> layer) {
        this.context = context;
        this.layer = layer;
        this.launcher = root.mounts().isHost() ? launcher.withoutOverlay() : launcher;
        this.root = root;
        this.config = config;
        this.path = context.folder().stored(name);
        this.hostUser = Platform.isRoot()
                ? OptionalInt.of(DiskOwners.choose(launcher.ids(), config, ownUser))
                : OptionalInt.empty();
    }

    /** Creates the disk. If a fork server is given, it starts the disk's first machine. */
    static FolderDisk create(
            RuntimeContext context,
            Launcher launcher,
            SandboxRoot root,
            MachineConfig config,
            Optional<LayerMount> layer,
            @Nullable ForkServer forks)
            throws IOException, InterruptedException {
        // The disks on a layer must all own its files.
        int user = layer.isPresent() ? DiskOwners.of(layer.get().folder()) : SpareUsers.next();
        FolderDisk disk =
                new FolderDisk(context, launcher, root, config, context.folder().newName("disk"), user, layer);
        disk.isNew = true;
        disk.forks = forks;
        try {
            disk.fill();
        } catch (IOException | InterruptedException e) {
            Threads.finish(disk::delete);
            throw e;
        }
        return disk;
    }

    static FolderDisk open(
            RuntimeContext context, Launcher launcher, SandboxRoot root, MachineConfig config, String name)
            throws IOException, InterruptedException {
        Path path = context.folder().stored(name);
        Optional<LayerMount> layer = SharedLayer.of(path).map(found -> new LayerMount(found, true));
        FolderDisk disk = new FolderDisk(context, launcher, root, config, name, DiskOwners.of(path), layer);
        if (layer.isPresent() && (!Platform.isRoot() || disk.launcher.overlay().isEmpty())) {
            throw new IOException(
                    "its files are an overlay on a shared layer, which needs a root server and the base image");
        }
        disk.createOrAdopt(disk.path);
        return disk;
    }

    /** What a build writes to /workspace and HOME is part of its image. */
    static Map<String, String> foldersOf(MachineConfig config) {
        return config.builds() ? Map.of("tmp", GuestLayout.TMP) : FOLDERS;
    }

    @Override
    public String name() {
        return String.valueOf(path.getFileName());
    }

    Path path() {
        return path;
    }

    @Override
    public Machine start() throws IOException, InterruptedException {
        boolean isEmpty = isNew && (Image.isOwn(config.image()) || layer.isPresent());
        AgentLaunch launch = agentLaunch(isEmpty);
        isNew = false;
        List<Launcher.Bind> binds = binds();
        Machine.Past past = launcher.overlay().isEmpty()
                        && !Folders.list(path.resolve(Overlay.UPPER)).isEmpty()
                ? Machine.Past.lostSystem(
                        "this host now gives sandboxes a read-only system; `agentic-sandbox doctor` says why")
                : Machine.Past.NONE;
        ForkServer server = forks;
        forks = null;
        Optional<BubblewrapMachine> forked = server == null ? Optional.empty() : fork(server, launch);
        List<String> program = AgentBundle.command(root.tools().isPresent());
        BubblewrapMachine machine = forked.isPresent()
                ? forked.get()
                : MountRetry.of(() -> {
                    Cgroup cgroup = createCgroup();
                    return startMachine(
                            () -> new BwrapProcess(Programs.start(process(cgroup, binds, program))),
                            cgroup,
                            launch,
                            past);
                });
        List<Path> written = Stream.concat(
                        Stream.of(path),
                        binds.stream().filter(bind -> !bind.readOnly()).map(Launcher.Bind::source))
                .toList();
        context.diskWatch()
                .add(
                        machine.agent(),
                        config,
                        isEmpty,
                        requireNonNull(path.getParent()),
                        () -> new DiskWatch.Target(written, machine.process().pid(), launcher.ids()));
        return machine;
    }

    /** Runs a program in place of the agent, and fails with its output unless it succeeds. */
    void runOnce(List<String> program, Duration deadline) throws IOException, InterruptedException {
        MountRetry.of(() -> {
            Cgroup cgroup = createCgroup();
            try {
                Programs.Outcome outcome = Programs.run(process(cgroup, binds(), program), deadline, line -> {});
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
        SharedLayer.deleteStored(path);
    }

    /** Empty if it failed. bwrap then tries, and its failure is the one to report. */
    private Optional<BubblewrapMachine> fork(ForkServer server, AgentLaunch launch)
            throws IOException, InterruptedException {
        Cgroup cgroup = createCgroup();
        try {
            return Optional.of(startMachine(
                    () -> server.fork(server.plan().request(path, layer, hostUser, cgroup, config), launch),
                    cgroup,
                    launch,
                    Machine.Past.NONE));
        } catch (IOException e) {
            server.reportFailure(e);
            return Optional.empty();
        }
    }

    private BubblewrapMachine startMachine(
            BubblewrapMachine.Starter starter, Cgroup cgroup, AgentLaunch launch, Machine.Past past)
            throws IOException, InterruptedException {
        return BubblewrapMachine.start(
                starter,
                cgroup,
                launch,
                path.resolve("tmp"),
                launcher.ids(),
                past,
                layer.map(mount -> mount.layer().id()));
    }

    private AgentLaunch agentLaunch(boolean isEmpty) throws IOException {
        AgentLaunch launch = new AgentLaunch(config, root.image())
                .inBubblewrap()
                .withUsers(BubblewrapRuntime.rootRefusal(
                        context.settings(), launcher.overlay().isPresent()))
                .withWatchedDisk(
                        context.mounts(config).stream()
                                .map(Mounts.Mount::target)
                                .toList(),
                        isEmpty)
                .withCgroupCounters()
                .withProxies()
                .asUnused(isNew && layer.isEmpty(), context.preloadFor(config))
                .withOtherPython(
                        root.mounts().isHost()
                                ? "host " + new File("/usr/bin/python3").lastModified()
                                : root.tools().map(Path::toString).orElse(""));
        if (launcher.overlay().isPresent()) {
            launch.withUpperLayer();
        }
        if (layer.isPresent()) {
            launch.withSharedLayer(layer.get().unpacked());
        }
        if (!launcher.cgroups().controls("memory")) {
            // RLIMIT_AS would also count what V8 and the JVM merely reserve.
            launch.withRlimit("DATA", config.memoryBytes());
        }
        if (!launcher.cgroups().controls("pids")) {
            launch.withRlimit("NPROC", GuestLayout.MAX_PROCESSES);
        }
        return config.gpu() ? launch.withVariable("LD_LIBRARY_PATH", GpuMounts.LIBRARIES) : launch;
    }

    private void fill() throws IOException, InterruptedException {
        createOrAdopt(path);
        if (layer.isPresent()) {
            layer.get().layer().addReference(path);
            createOrAdopt(path.resolve("tmp"));
            return;
        }
        for (Map.Entry<String, String> folder : foldersOf(config).entrySet()) {
            createOrAdopt(path.resolve(folder.getKey()));
            // The project's own images have nothing there, and no image has anything in /tmp.
            if (!Image.isOwn(config.image()) && !folder.getValue().equals(GuestLayout.TMP)) {
                copyFromImage(folder.getValue(), folder.getKey());
            }
        }
        if (config.builds() && launcher.overlay().isEmpty()) {
            copyFromImage("", Launcher.OWN_ROOT);
        }
    }

    private void copyFromImage(String folder, String name) throws IOException, InterruptedException {
        Path source = Path.of(root.mounts().sources() + folder);
        // A form that an earlier version unpacked may lack the folder, or have a link on the way to it.
        if (!Files.isDirectory(source)
                || !source.toRealPath().equals(Path.of(root.mounts().sources().toRealPath() + folder))) {
            return;
        }
        List<String> copy = List.of(
                "cp", "-a", "--reflink=auto", source + "/.", path.resolve(name).toString());
        Programs.checkTied(
                MAX_COPY_TIME,
                launcher.ids().map(range -> range.asOwner(copy)).orElse(copy).toArray(String[]::new));
        if (hostUser.isPresent() && launcher.overlay().isEmpty()) {
            DiskOwners.giveAll(path.resolve(name), hostUser.getAsInt());
        }
    }

    private Cgroup createCgroup() throws IOException, InterruptedException {
        return launcher.cgroups()
                .create(context.folder(), config.vcpu(), config.memoryBytes(), GuestLayout.MAX_PROCESSES);
    }

    private ProcessBuilder process(Cgroup cgroup, List<Launcher.Bind> binds, List<String> program) throws IOException {
        ProcessBuilder builder =
                new ProcessBuilder(launcher.command(root, binds, path, layer, hostUser, cgroup, config, program));
        builder.environment().keySet().retainAll(Set.of("PATH"));
        return builder.directory(new File("/"));
    }

    private List<Launcher.Bind> binds() throws IOException, InterruptedException {
        List<Launcher.Bind> binds = new ArrayList<>();
        for (Attachment volume : config.volumes()) {
            Path folder = context.folder().stored(volume.storage());
            createOrAdopt(folder);
            binds.add(new Launcher.Bind(folder, volume.path(), volume.readOnly()));
        }
        context.mounts(config).forEach(mount -> binds.add(new Launcher.Bind(mount.source(), mount.target(), true)));
        if (launcher.overlay().isEmpty() && !Image.isOwn(config.image())) {
            for (Launcher.Bind bind : binds) {
                root.mounts().refuseLinksOn(bind.target());
            }
        }
        return binds;
    }

    private void createOrAdopt(Path folder) throws IOException, InterruptedException {
        Files.createDirectories(folder);
        if (hostUser.isEmpty()) {
            return;
        }
        if (DiskOwners.of(folder) == 0) {
            SpareUsers.give(folder, hostUser.getAsInt());
        }
        DiskOwners.migrate(folder, hostUser.getAsInt());
    }
}
