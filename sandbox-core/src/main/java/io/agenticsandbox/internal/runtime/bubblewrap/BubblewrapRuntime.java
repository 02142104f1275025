package io.agenticsandbox.internal.runtime.bubblewrap;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageFormat;
import io.agenticsandbox.internal.os.AppArmor;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.policy.RootPolicy;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import io.agenticsandbox.internal.runtime.SharedLayer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs each sandbox in namespaces of its own, on a folder of the server's. */
public final class BubblewrapRuntime implements SandboxRuntime {
    private static final MachineConfig PROBE_SHAPE =
            MachineConfig.defaultOf(Settings.defaults()).withSize(1, 256L << 20, 16L << 20);
    private static final Duration PROBE_DEADLINE = Duration.ofSeconds(10);

    private final RuntimeContext context;
    private final Map<List<Object>, SandboxRoot> roots = new ConcurrentHashMap<>();
    private final Map<List<Object>, ForkServer> forkServers = new ConcurrentHashMap<>();
    private volatile @Nullable Launcher launcher;
    private volatile @Nullable Image currentBase;
    private volatile @Nullable Boolean canMountLayers;

    public BubblewrapRuntime(RuntimeContext context) {
        this.context = context;
    }

    @Override
    public RuntimeReport probe() throws InterruptedException {
        if (!Platform.isLinux()) {
            return unusable("it needs Linux", "Install Docker Desktop or Podman instead.");
        }
        if (Programs.find("bwrap").isEmpty()) {
            return unusable(
                    "bwrap is not installed", "Install bubblewrap (on Debian or Ubuntu: sudo apt install bubblewrap).");
        }
        try {
            Launcher first = Launcher.create(context.folder(), context.cgroups(), Overlay.find(context));
            SandboxRoot root = root(PROBE_SHAPE, formOf(first.overlay()));
            Launcher working = firstWorkingLauncher(first, root);
            launcher = working;
            return report(working, root);
        } catch (IOException | SandboxException e) {
            String reason = String.valueOf(e.getMessage());
            return unusable(reason, remedyFor(reason));
        }
    }

    @Override
    public String buildImage(ImageBuilder builder, Consumer<String> progress) throws IOException, InterruptedException {
        return context.build(formOf(Overlay.find(context)), builder, progress);
    }

    @Override
    public @Nullable String imageVersion(MachineConfig config) throws IOException, InterruptedException {
        return imageOf(config).orElse(context.image(config)).version();
    }

    @Override
    public String rootRefusal() {
        return rootRefusal(
                context.settings(), requireNonNull(launcher).overlay().isPresent() && currentBase != null);
    }

    static String rootRefusal(Settings settings, boolean hasOverlay) {
        String refusal = RootPolicy.refusal(settings, RootPolicy.Exposure.CONFINED);
        return !refusal.isEmpty() || hasOverlay
                ? refusal
                : "This host gives sandboxes one user and a read-only system, whatever --root says. `agentic-sandbox doctor` tells the operator what is missing.";
    }

    @Override
    public void prepare(MachineConfig config) throws IOException, InterruptedException {
        root(config);
    }

    @Override
    public Disk createDisk(MachineConfig config) throws IOException, InterruptedException {
        return createFolderDisk(config, Optional.empty(), List.of());
    }

    @Override
    public boolean mountsLayers(MachineConfig config) throws IOException, InterruptedException {
        Optional<Overlay> overlay = requireNonNull(launcher).overlay();
        return overlay.isPresent()
                && !root(config).mounts().isHost()
                && config.volumes().isEmpty()
                && canMountLayers(overlay.get());
    }

    @Override
    public Optional<Disk> createDiskFor(Optional<SharedLayer> layer, List<String> modules, MachineConfig config)
            throws IOException, InterruptedException {
        Optional<LayerMount> mount = layer.isPresent() ? mountOf(layer.get(), config) : Optional.empty();
        boolean preloads = !modules.isEmpty() && forkServerFor(root(config), config, modules) != null;
        return mount.isPresent() || preloads ? Optional.of(createFolderDisk(config, mount, modules)) : Optional.empty();
    }

    @Override
    public Disk openDisk(MachineConfig config, String name) throws IOException, InterruptedException {
        return FolderDisk.open(context, requireNonNull(launcher), root(config), config, name);
    }

    @Override
    public void sweep(Set<String> kept) {
        forkServers.values().forEach(ForkServer::close);
    }

    private Optional<LayerMount> mountOf(SharedLayer layer, MachineConfig config)
            throws IOException, InterruptedException {
        if (!mountsLayers(config) || !layer.isMountable(config.diskBytes())) {
            return Optional.empty();
        }
        Overlay overlay = requireNonNull(launcher).overlay().orElseThrow();
        LayerMount mount = new LayerMount(layer, overlay.syncs() || config.preserved());
        if (!mount.unpacked().prepare(context.folder(), () -> createDisk(config.withMounts(false)))) {
            return Optional.empty();
        }
        int owner = DiskOwners.of(mount.folder());
        return Optional.of(mount).filter(any -> DiskOwners.choose(Optional.of(overlay.ids()), config, owner) == owner);
    }

    private FolderDisk createFolderDisk(MachineConfig config, Optional<LayerMount> layer, List<String> modules)
            throws IOException, InterruptedException {
        SandboxRoot root = root(config);
        return FolderDisk.create(
                context, requireNonNull(launcher), root, config, layer, forkServerFor(root, config, modules));
    }

    /** A fork server's Python runs on the host, so it must be the project's own. It mounts nothing but the disk. */
    private @Nullable ForkServer forkServerFor(SandboxRoot root, MachineConfig config, List<String> modules)
            throws IOException {
        Launcher working = requireNonNull(launcher);
        if (working.overlay().isEmpty()
                || root.mounts().isHost()
                || !root.image().hasTools()
                || config.builds()
                || config.gpu()
                || !config.volumes().isEmpty()
                || !context.mounts(config).isEmpty()
                || context.settings().vm().coldBoot()) {
            return null;
        }
        // Only numeric libraries read the number of processors, when they are imported.
        int vcpu = modules.isEmpty() ? 1 : config.vcpu();
        ForkServer server = forkServers.computeIfAbsent(
                List.of(root.image().key(), modules, vcpu),
                key -> new ForkServer(
                        new ForkPlan(working, working.overlay().get(), root, context.folder(), modules, vcpu)));
        return server.isUsable() ? server : null;
    }

    private boolean canMountLayers(Overlay overlay) throws IOException, InterruptedException {
        Boolean known = canMountLayers;
        if (known == null) {
            known = LayerMount.isSupported(context, overlay.ids());
            canMountLayers = known;
        }
        return known;
    }

    private static ImageFormat formOf(Optional<Overlay> overlay) {
        return overlay.isPresent() ? ImageFormat.OWNED_FOLDER : ImageFormat.FOLDER;
    }

    private SandboxRoot root(MachineConfig config) throws IOException, InterruptedException {
        return root(config, formOf(requireNonNull(launcher).overlay()));
    }

    private SandboxRoot root(MachineConfig config, ImageFormat form) throws IOException, InterruptedException {
        Optional<Image> image = imageOf(config);
        Optional<Path> tools = Optional.empty();
        if (image.isPresent()) {
            context.awaitImage(image.get(), form);
            tools = context.toolsFor(image.get(), form).map(found -> Path.of(found.path(form) + GuestLayout.TOOLS));
        }
        List<Object> key = List.of(image, tools);
        synchronized (roots) {
            SandboxRoot root = roots.get(key);
            if (root == null) {
                root = image.isPresent()
                        ? new SandboxRoot(
                                image.get(), RootMounts.ofImage(image.get().path(form)), tools)
                        : new SandboxRoot(
                                context.image(config), RootMounts.ofHost(context.folder(), context.settings()), tools);
                roots.put(key, root);
            }
            return root;
        }
    }

    /**
     * The base image is never built unasked. Until it is, sandboxes get the first release's if that is cached, and otherwise the
     * host's system folders, for which this gives nothing.
     */
    private Optional<Image> imageOf(MachineConfig config) throws IOException, InterruptedException {
        Image image = context.image(config);
        if (!config.image().equals(Settings.BASE_IMAGE)
                || config.builds()
                || (config.imageVersion() != null && isBuilt(image))) {
            return Optional.of(image);
        }
        if (currentBase == null) {
            Image first = Image.own(Settings.BASE_IMAGE, Image.firstVersionOf(Settings.BASE_IMAGE), image.cacheDir());
            currentBase = Stream.of(image, first)
                    .filter(BubblewrapRuntime::isBuilt)
                    .findFirst()
                    .orElse(null);
        }
        return Optional.ofNullable(currentBase);
    }

    private static boolean isBuilt(Image image) {
        return Files.exists(image.archive())
                || Files.exists(image.path(ImageFormat.OWNED_FOLDER))
                || Files.exists(image.path(ImageFormat.FOLDER));
    }

    private static RuntimeReport report(Launcher working, SandboxRoot root) {
        String detail = "root: the base image, writable";
        String remedy = "";
        if (root.mounts().isHost()) {
            detail = "root: the host's system folders, read-only";
            remedy = "Run `agentic-sandbox image build` for a writable root with sudo, Node, pandas and a compiler.";
        } else if (working.overlay().isEmpty()) {
            detail = "root: the base image, read-only and with one user, so no sudo";
            remedy =
                    "For a writable system and root, install uidmap, give this user 65,536 ids in /etc/subuid and /etc/subgid, and use Linux 5.11 or later with a state folder that is not on an overlay.";
        } else if (!root.image().hasTools()) {
            remedy = "The cached base image is an earlier version, without sudo. Run `agentic-sandbox image build`.";
        }
        detail += working.opensLowPorts() ? "" : "; no DNS, so only programs that use a proxy reach allowed hosts";
        if (working.overlay().isEmpty() || !working.opensLowPorts()) {
            remedy = AppArmor.remedy().orElse(remedy);
        }
        return new RuntimeReport(
                RuntimeKind.BUBBLEWRAP,
                true,
                detail,
                (working.cgroups().remedy() + " " + remedy).strip(),
                working.limits());
    }

    private Launcher firstWorkingLauncher(Launcher limited, SandboxRoot root) throws IOException, InterruptedException {
        for (Launcher candidate : List.of(limited, limited.withoutLowPorts(), limited.withoutCgroups())) {
            try {
                return tried(candidate, root);
            } catch (IOException e) {
                // The last one's failure is the one to report.
            }
        }
        return tried(limited.withoutCgroups().withoutLowPorts(), root);
    }

    private Launcher tried(Launcher candidate, SandboxRoot root) throws IOException, InterruptedException {
        FolderDisk disk = FolderDisk.create(context, candidate, root, PROBE_SHAPE, Optional.empty(), null);
        try {
            disk.runOnce(
                    List.of(
                            AgentBundle.python(root.tools().isPresent()),
                            "-I",
                            "-S",
                            "-c",
                            "import sys; assert sys.version_info >= (3, 9), 'python3 is too old'"),
                    PROBE_DEADLINE);
            return candidate;
        } finally {
            disk.delete();
        }
    }

    static String remedyFor(String failure) {
        if (failure.contains("python3")) {
            return "Install Python 3.9 or later in /usr/bin, or run `agentic-sandbox image build`.";
        }
        if (failure.contains("Unknown option")) {
            return "Install bubblewrap 0.6 or later.";
        }
        if (failure.contains("setuid mode")) {
            return "bwrap is setuid, and then refuses options that a sandbox needs. Install one that is not, and allow user namespaces, or use Docker.";
        }
        return AppArmor.remedy()
                .orElse(
                        "Allow user namespaces (sysctl user.max_user_namespaces and kernel.unprivileged_userns_clone), or use Docker.");
    }

    private static RuntimeReport unusable(String reason, String remedy) {
        return new RuntimeReport(RuntimeKind.BUBBLEWRAP, false, reason, remedy, Map.of());
    }
}
