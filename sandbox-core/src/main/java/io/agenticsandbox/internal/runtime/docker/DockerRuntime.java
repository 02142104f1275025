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
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.image.ImageFormat;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Runs each sandbox in a container on volumes of its own. Both bear their server's id as a label. */
public final class DockerRuntime implements SandboxRuntime {
    static final String OWNER_LABEL = "io.agenticsandbox.server";

    private static final String ENGINE_NOTE = "docker-engine";
    private static final Duration PROBE_DEADLINE = Duration.ofSeconds(10);
    private static final String INSTALL = "Install and start Docker or Podman, or set DOCKER_HOST.";

    private final RuntimeContext context;
    private volatile @Nullable Info engineInfo;
    private @Nullable List<Mount> dataMounts;

    public DockerRuntime(RuntimeContext context) {
        this.context = context;
    }

    @Override
    public RuntimeReport probe() throws InterruptedException {
        try {
            if (plainlyAbsent()) {
                return unusable("there is no /var/run/docker.sock, DOCKER_HOST or Docker context", INSTALL);
            }
            DockerEngine engine = DockerEngine.configured();
            Info info = engine.call(PROBE_DEADLINE, client -> client.infoCmd().exec());
            if (!"linux".equals(info.getOsType())) {
                return unusable(
                        "the engine runs " + info.getOsType() + " containers", "Switch it to Linux containers.");
            }
            engineInfo = info;
            context.folder().note(ENGINE_NOTE, List.of(engine.address()));
            boolean built = context.image(Settings.BASE_IMAGE).has(ImageFormat.DOCKER);
            String detail = "engine " + info.getServerVersion() + " at " + engine.address()
                    + (String.valueOf(info.getSecurityOptions()).contains("apparmor")
                            ? ", with AppArmor"
                            : ", without AppArmor");
            String remedy = built
                    ? ""
                    : "The base image is built at the first start, or now with `agentic-sandbox image build`.";
            return new RuntimeReport(RuntimeKind.DOCKER, true, detail, remedy, limits(info));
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
        return context.build(context.settings().image(), ImageFormat.DOCKER, builder, progress);
    }

    @Override
    public void prepare(MachineConfig config) throws IOException, InterruptedException {
        context.awaitImage(config.image(), ImageFormat.DOCKER);
    }

    @Override
    public Disk createDisk(MachineConfig config) throws IOException, InterruptedException {
        return new VolumeDisk(
                DockerEngine.configured(), spec(config), context.folder().newName("disk"), true);
    }

    @Override
    public Disk openDisk(MachineConfig config, String name) throws IOException, InterruptedException {
        return VolumeDisk.open(DockerEngine.configured(), spec(config), name);
    }

    @Override
    public void erase(String name) throws IOException, InterruptedException {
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
                DockerMachine.remove(engine, container.getId());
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

    private ContainerSpec spec(MachineConfig config) throws IOException, InterruptedException {
        Network.Mode network = context.settings().network().mode();
        return new ContainerSpec(
                context.folder().id(),
                context.image(config.image()),
                config,
                requireNonNull(engineInfo),
                config.hasMounts() ? dataMounts(config) : List.of(),
                // On the host's network, its abstract sockets would take a build for the host's root.
                config.builds() && network == Network.Mode.HOST ? Network.Mode.BRIDGE : network,
                context.preloadFor(config));
    }

    private synchronized List<Mount> dataMounts(MachineConfig config) throws IOException, InterruptedException {
        if (dataMounts == null) {
            dataMounts = DataMounts.prepare(context, DockerEngine.configured(), requireNonNull(engineInfo), config);
        }
        return dataMounts;
    }

    /** Loading the client takes a second, which a host without Docker should not pay. */
    private static boolean plainlyAbsent() {
        Map<String, String> environment = System.getenv();
        Path settings =
                Path.of(environment.getOrDefault("DOCKER_CONFIG", System.getProperty("user.home") + "/.docker"));
        return !environment.containsKey("DOCKER_HOST")
                && !Files.exists(settings.resolve("contexts"))
                && !Files.exists(Path.of("/var/run/docker.sock"));
    }

    private static Map<String, String> limits(Info info) {
        Map<String, String> limits = new LinkedHashMap<>();
        limits.put("memory", ContainerSpec.supports(info, "MemoryLimit") ? "cgroup" : "not enforced");
        limits.put("cpu", ContainerSpec.supports(info, "CpuCfsQuota") ? "cgroup" : "not enforced");
        limits.put("processes", ContainerSpec.supports(info, "PidsLimit") ? "cgroup" : "not enforced");
        limits.put("disk", "soft (watched from inside)");
        return limits;
    }

    private static RuntimeReport unusable(String reason, String remedy) {
        return new RuntimeReport(RuntimeKind.DOCKER, false, reason, remedy, Map.of());
    }
}
