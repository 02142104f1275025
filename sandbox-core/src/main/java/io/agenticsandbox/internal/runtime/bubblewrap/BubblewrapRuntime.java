package io.agenticsandbox.internal.runtime.bubblewrap;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageFormat;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs each sandbox in namespaces of its own, on a folder of the server's. */
public final class BubblewrapRuntime implements SandboxRuntime {
    private static final MachineConfig PROBE_SHAPE =
            MachineConfig.defaultOf(Settings.defaults()).withSize(1, 256L << 20, 16L << 20);
    private static final Duration PROBE_DEADLINE = Duration.ofSeconds(10);

    private final RuntimeContext context;
    private final Map<String, RootMounts> roots = new ConcurrentHashMap<>();
    private volatile @Nullable Launcher launcher;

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
            RootMounts root = root(Settings.BASE_IMAGE);
            Launcher working = firstWorkingLauncher(root);
            launcher = working;
            String remedy = root.isHost()
                    ? "Run `agentic-sandbox image build` for a root with Node, pandas and a compiler."
                    : "";
            String detail = root.isHost() ? "root: the host's system folders, read-only" : "root: the base image";
            detail += working.opensLowPorts() ? "" : "; no DNS, so only programs that use a proxy reach allowed hosts";
            return new RuntimeReport(RuntimeKind.BUBBLEWRAP, true, detail, remedy, working.limits());
        } catch (IOException | SandboxException e) {
            String reason = String.valueOf(e.getMessage());
            return unusable(reason, remedyFor(reason));
        }
    }

    @Override
    public String buildImage(ImageBuilder builder, Consumer<String> progress) throws IOException, InterruptedException {
        return context.build(context.settings().image(), ImageFormat.FOLDER, builder, progress);
    }

    @Override
    public void prepare(MachineConfig config) throws IOException, InterruptedException {
        if (config.builds() || !config.image().equals(Settings.BASE_IMAGE)) {
            context.awaitImage(config.image(), ImageFormat.FOLDER);
        }
    }

    @Override
    public Disk createDisk(MachineConfig config) throws IOException, InterruptedException {
        if (config.builds()) {
            return BuildDisks.create(context, requireNonNull(launcher), config);
        }
        return FolderDisk.create(context, requireNonNull(launcher), root(config.image()), config);
    }

    @Override
    public Disk openDisk(MachineConfig config, String name) throws IOException, InterruptedException {
        return FolderDisk.open(context, requireNonNull(launcher), root(config.image()), config, name);
    }

    /** A base image that is built while the server runs serves the sandboxes made after it. */
    private RootMounts root(String name) throws IOException, InterruptedException {
        Image image = context.image(name);
        boolean built = image.has(ImageFormat.FOLDER);
        String key = built ? image.key() : "host";
        synchronized (roots) {
            RootMounts root = roots.get(key);
            if (root == null) {
                root = built
                        ? RootMounts.ofImage(image.folder())
                        : RootMounts.ofHost(context.folder(), context.settings());
                roots.put(key, root);
            }
            return root;
        }
    }

    private Launcher firstWorkingLauncher(RootMounts root) throws IOException, InterruptedException {
        Launcher limited = Launcher.create(context.folder(), context.cgroups());
        for (Launcher candidate : List.of(limited, limited.withoutLowPorts(), limited.withoutCgroups())) {
            try {
                return tried(candidate, root);
            } catch (IOException e) {
                // The last one's failure is the one to report.
            }
        }
        return tried(limited.withoutCgroups().withoutLowPorts(), root);
    }

    private Launcher tried(Launcher candidate, RootMounts root) throws IOException, InterruptedException {
        FolderDisk disk = FolderDisk.create(context, candidate, root, PROBE_SHAPE);
        try {
            disk.runOnce(
                    List.of(
                            "python3",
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
        if (Platform.kernelFile(Path.of("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"))
                .equals("1")) {
            return "AppArmor blocks user namespaces. Enable the bwrap-userns-restrict profile of the apparmor-profiles package.";
        }
        return "Allow user namespaces (sysctl user.max_user_namespaces and kernel.unprivileged_userns_clone), or use Docker.";
    }

    private static RuntimeReport unusable(String reason, String remedy) {
        return new RuntimeReport(RuntimeKind.BUBBLEWRAP, false, reason, remedy, Map.of());
    }
}
