package io.agenticsandbox.internal.runtime.docker;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.github.dockerjava.api.command.InspectVolumeResponse;
import com.github.dockerjava.api.model.Container;
import com.github.dockerjava.api.model.Info;
import com.github.dockerjava.api.model.Mount;
import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.Network;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageCache;
import io.agenticsandbox.internal.image.ImageFormat;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.image.docker.DockerImages;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.policy.RootPolicy;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.internal.runtime.UnpackedLayer;
import io.agenticsandbox.internal.runtime.seccomp.DockerProfile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs each sandbox in a container on volumes of its own. Both bear their server's id as a label. */
public final class DockerRuntime implements SandboxRuntime {
    static final String OWNER_LABEL = "io.agenticsandbox.server";

    private static final Logger LOG = LoggerFactory.getLogger(DockerRuntime.class);
    private static final String ENGINE_NOTE = "docker-engine";
    private static final String SECCOMP_PROFILE = DockerProfile.json();
    private static final Duration PROBE_DEADLINE = Duration.ofSeconds(10);
    private static final String INSTALL = "Install and start Docker or Podman, or set DOCKER_HOST.";

    private final RuntimeContext context;
    private final Set<String> filledVolumes = new HashSet<>();
    private volatile @Nullable Info engineInfo;
    private volatile boolean isPodman;
    private volatile boolean hasLayerFailed;
    private @Nullable List<Mount> dataMounts;

    public DockerRuntime(RuntimeContext context) {
        this.context = context;
    }

    @Override
    public RuntimeReport probe() throws InterruptedException {
        return probe(false);
    }

    @Override
    public RuntimeReport examine() throws InterruptedException {
        return probe(true);
    }

    /** A runtime that the settings name has no fallback, so its first sandbox serves as the trial. */
    private RuntimeReport probe(boolean isForDoctor) throws InterruptedException {
        try {
            if (System.getenv().getOrDefault("DOCKER_HOST", "").startsWith("ssh://")) {
                return unusable(
                        "DOCKER_HOST names ssh://, which this server cannot use",
                        "Forward the engine's socket with `ssh -N -L ~/docker.sock:/var/run/docker.sock HOST`, and set DOCKER_HOST to unix://$HOME/docker.sock.");
            }
            if (plainlyAbsent()) {
                return unusable("there is no /var/run/docker.sock, DOCKER_HOST or Docker context", INSTALL);
            }
            DockerEngine engine = DockerEngine.configured();
            Info info = engine.call(PROBE_DEADLINE, client -> client.infoCmd().exec());
            if (!"linux".equals(info.getOsType())) {
                return unusable(
                        "the engine runs " + info.getOsType() + " containers", "Switch it to Linux containers.");
            }
            isPodman = engine.get("/version").objects("Components").stream()
                    .anyMatch(part -> part.text("Name").startsWith("Podman"));
            if (isPodman && !isLocal(engine, info)) {
                return unusable(
                        "Podman reads the system call filter from a file, and this engine does not see this machine's files",
                        "Run the server on Podman's own machine, or use Docker.");
            }
            engineInfo = info;
            context.folder().note(ENGINE_NOTE, List.of(engine.address()));
            boolean built = context.image(Settings.BASE_IMAGE).has(ImageFormat.DOCKER);
            Optional<String> failure =
                    isForDoctor || context.settings().runtime().isEmpty()
                            ? failureOfTrial(engine, info, built, isForDoctor)
                            : Optional.empty();
            if (failure.isPresent()) {
                return unusable(
                        failure.get(),
                        EngineTrial.isSnap(info)
                                ? "Docker's snap cannot run confined containers. Install the package docker.io or docker-ce instead."
                                : "Check that `docker run --security-opt no-new-privileges` works.");
            }
            String detail = (isPodman ? "Podman " : "engine ") + info.getServerVersion() + " at " + engine.address()
                    + (String.valueOf(info.getSecurityOptions()).contains("apparmor")
                            ? ", with AppArmor"
                            : ", without AppArmor");
            String remedy = built
                    ? ""
                    : "The base image is built at the first start, or now with `agentic-sandbox image build`.";
            return new RuntimeReport(RuntimeKind.DOCKER, true, detail, remedy, limits(info, isLocal(engine, info)));
        } catch (IOException e) {
            String reason = String.valueOf(e.getMessage());
            return unusable(
                    reason,
                    reason.contains("Permission denied")
                            ? "Add this user to the docker group and log in again, or use rootless Docker."
                            : INSTALL);
        }
    }

    @Override
    public String buildImage(ImageBuilder builder, Consumer<String> progress) throws IOException, InterruptedException {
        return context.build(ImageFormat.DOCKER, builder, progress);
    }

    @Override
    public void prepare(MachineConfig config) throws IOException, InterruptedException {
        context.awaitImageAndTools(context.image(config), ImageFormat.DOCKER);
    }

    @Override
    public String imageVersion(MachineConfig config) throws IOException, InterruptedException {
        return context.image(config).version();
    }

    @Override
    public String rootRefusal() {
        Info info = requireNonNull(engineInfo);
        boolean isConfined = String.valueOf(info.getOperatingSystem()).contains("Docker Desktop")
                || String.valueOf(info.getSecurityOptions()).matches(".*name=(rootless|userns).*");
        String refusal = RootPolicy.refusal(
                context.settings(), isConfined ? RootPolicy.Exposure.CONFINED : RootPolicy.Exposure.HOST_ROOT);
        // Services on the host's abstract sockets would treat the sandbox's root as the host's root.
        return refusal.isEmpty() && context.settings().network().mode() == Network.Mode.HOST
                ? "Sandboxes on the host's network get no root, whatever --root says. The operator can choose another --network."
                : refusal;
    }

    /** Whether the engine sees this machine's files. */
    static boolean isLocal(DockerEngine engine, Info info) {
        return engine.address().startsWith("unix:")
                && Platform.kernelFile(Path.of("/proc/sys/kernel/hostname")).equals(info.getName());
    }

    @Override
    public Disk createDisk(MachineConfig config) throws IOException, InterruptedException {
        return new VolumeDisk(context, spec(config), context.folder().newName("disk"), true, Optional.empty());
    }

    /** Another image's own /workspace and HOME, and its user, would not fit the folders that the server makes. */
    @Override
    public boolean mountsLayers(MachineConfig config) throws IOException {
        return !hasLayerFailed
                && !isPodman
                && Image.isOwn(config.image())
                && config.volumes().isEmpty()
                && HostFolders.isSupported(
                        DockerEngine.configured(),
                        requireNonNull(engineInfo),
                        context.folder().stateDir());
    }

    @Override
    public Optional<Disk> createDiskFor(Optional<SharedLayer> layer, List<String> modules, MachineConfig config)
            throws IOException, InterruptedException {
        if (layer.isEmpty() || !mountsLayers(config) || !layer.get().isMountable(config.diskBytes())) {
            return Optional.empty();
        }
        UnpackedLayer unpacked = HostFolders.unpacked(layer.get());
        try {
            return unpacked.prepare(
                            context.folder(), () -> createInStateFolder(config.withMounts(false), Optional.empty()))
                    ? Optional.of(createInStateFolder(config, Optional.of(unpacked)))
                    : Optional.empty();
        } catch (IOException e) {
            // As when the server runs in a container, and the engine does not see its state folder.
            hasLayerFailed = true;
            LOG.info("Forks copy their files, because the engine could not unpack a layer: {}", e.getMessage());
            return Optional.empty();
        }
    }

    @Override
    public Disk openDisk(MachineConfig config, String name) throws IOException, InterruptedException {
        return VolumeDisk.open(context, spec(config), name);
    }

    @Override
    public void erase(String name) throws IOException, InterruptedException {
        Containers containers = new Containers(DockerEngine.configured());
        containers.remove(VolumeDisk.PREFIX + name);
        containers.removeSavedImage(VolumeDisk.PREFIX + name);
        for (String volume : VolumeDisk.volumesOf(name)) {
            VolumeDisk.remove(DockerEngine.configured(), volume);
        }
    }

    @Override
    public void sweep(Set<String> kept) throws IOException, InterruptedException {
        DockerEngine engine = DockerEngine.at(
                context.folder().noted(ENGINE_NOTE).stream().findFirst().orElse(""));
        String owner = context.folder().id();
        List<Container> containers = engine.call(client -> client.listContainersCmd()
                .withShowAll(true)
                .withLabelFilter(Map.of(OWNER_LABEL, owner))
                .exec());
        List<Future<Boolean>> removals = new ArrayList<>();
        for (Container container : containers) {
            removals.add(Threads.inBackground(() -> {
                sweep(new Containers(engine), container, kept, owner);
                return true;
            }));
        }
        for (Future<Boolean> removal : removals) {
            try {
                removal.get();
            } catch (ExecutionException e) {
                throw new IOException(e.getCause());
            }
        }
        List<InspectVolumeResponse> volumes = engine.call(client -> client.listVolumesCmd()
                .withFilter("label", List.of(OWNER_LABEL + "=" + owner))
                .exec()
                .getVolumes());
        Set<String> spared = kept.stream()
                .flatMap(name -> VolumeDisk.volumesOf(name).stream())
                .collect(Collectors.toSet());
        for (InspectVolumeResponse volume : requireNonNullElse(volumes, List.<InspectVolumeResponse>of())) {
            if (!spared.contains(volume.getName())) {
                VolumeDisk.remove(engine, volume.getName());
            }
        }
    }

    private Disk createInStateFolder(MachineConfig config, Optional<UnpackedLayer> layer)
            throws IOException, InterruptedException {
        String name = context.folder().newName("disk");
        return new VolumeDisk(
                context,
                spec(config),
                name,
                true,
                Optional.of(new HostFolders(context.folder().stored(name), layer)));
    }

    private Optional<String> failureOfTrial(DockerEngine engine, Info info, boolean hasImage, boolean repeats)
            throws InterruptedException {
        if (!hasImage) {
            return Optional.of("the engine is a snap").filter(reason -> EngineTrial.isSnap(info));
        }
        try {
            EngineTrial.runOnce(this, context, info, engine.address(), repeats);
            return Optional.empty();
        } catch (IOException | SandboxException e) {
            return Optional.of("a trial container failed: " + e.getMessage());
        }
    }

    /**
     * Docker takes the profile's content, and Podman its path. The value is equal on all servers, so containers are
     * reused.
     */
    private synchronized String seccompOption() throws IOException {
        if (!isPodman) {
            return SECCOMP_PROFILE;
        }
        Path file = context.folder().stateDir().resolve("seccomp-" + Ids.fingerprint(SECCOMP_PROFILE) + ".json");
        if (!Files.exists(file)) {
            Files.move(
                    Files.writeString(context.folder().path().resolve("seccomp.json"), SECCOMP_PROFILE),
                    file,
                    StandardCopyOption.ATOMIC_MOVE);
        }
        return file.toString();
    }

    /** Keeps the container of a kept disk, unless it uses a volume that is removed with this server. */
    private static void sweep(Containers containers, Container container, Set<String> kept, String owner)
            throws IOException, InterruptedException {
        String name = container.getNames()[0].substring(1);
        if (!name.startsWith(VolumeDisk.PREFIX) || !kept.contains(name.substring(VolumeDisk.PREFIX.length()))) {
            containers.remove(container.getId());
            return;
        }
        containers.stop(name);
        if (container.getMounts().stream()
                .anyMatch(mount -> String.valueOf(mount.getName()).startsWith(DataMounts.volumePrefix(owner)))) {
            containers.saveAndRemove(name);
        }
    }

    /** The lock keeps other servers from mounting a volume that is half filled. */
    private synchronized String toolsVolume(Image tools) throws IOException, InterruptedException {
        String volume = DockerImages.toolsVolumeOf(tools.key());
        DockerEngine engine = DockerEngine.configured();
        if (!filledVolumes.contains(volume) || !VolumeDisk.exists(engine, volume)) {
            new ImageCache(tools.cacheDir())
                    .exclusively(() -> new Containers(engine)
                            .fillVolume(
                                    volume,
                                    tools,
                                    GuestLayout.TOOLS,
                                    context.folder().id()));
            filledVolumes.add(volume);
        }
        return volume;
    }

    private ContainerSpec spec(MachineConfig config) throws IOException, InterruptedException {
        Image image = context.image(config);
        Optional<Image> tools = context.toolsFor(image, ImageFormat.DOCKER);
        Network.Mode network = context.settings().network().mode();
        return new ContainerSpec(
                context.folder().id(),
                image,
                config,
                requireNonNull(engineInfo),
                config.hasMounts() ? dataMounts(config) : List.of(),
                // On the host's network, services on abstract sockets would treat a build as the host's root.
                config.builds() && network == Network.Mode.HOST ? Network.Mode.BRIDGE : network,
                context.preloadFor(config),
                tools.isPresent() ? Optional.of(toolsVolume(tools.get())) : Optional.empty(),
                rootRefusal(),
                seccompOption(),
                isPodman);
    }

    private synchronized List<Mount> dataMounts(MachineConfig config) throws IOException, InterruptedException {
        if (dataMounts == null) {
            dataMounts = DataMounts.prepare(context, DockerEngine.configured(), requireNonNull(engineInfo), config);
        }
        return dataMounts;
    }

    /** Detects a missing Docker without loading the client, which takes a second. */
    private static boolean plainlyAbsent() {
        Map<String, String> environment = System.getenv();
        Path settings =
                Path.of(environment.getOrDefault("DOCKER_CONFIG", System.getProperty("user.home") + "/.docker"));
        return !environment.containsKey("DOCKER_HOST")
                && !Files.exists(settings.resolve("contexts"))
                && !Files.exists(Path.of("/var/run/docker.sock"));
    }

    private static Map<String, String> limits(Info info, boolean isLocal) {
        Map<String, String> limits = new LinkedHashMap<>();
        limits.put("memory", ContainerSpec.supports(info, "MemoryLimit") ? "cgroup" : "not enforced");
        limits.put("cpu", ContainerSpec.supports(info, "CpuCfsQuota") ? "cgroup" : "not enforced");
        limits.put("processes", ContainerSpec.supports(info, "PidsLimit") ? "cgroup" : "not enforced");
        limits.put(
                "disk",
                isLocal && Platform.isRoot() ? "watched from inside and from the host" : "soft (watched from inside)");
        return limits;
    }

    private static RuntimeReport unusable(String reason, String remedy) {
        return new RuntimeReport(RuntimeKind.DOCKER, false, reason, remedy, Map.of());
    }
}
