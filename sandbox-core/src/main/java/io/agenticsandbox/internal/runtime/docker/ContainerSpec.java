package io.agenticsandbox.internal.runtime.docker;

import static java.util.Objects.requireNonNullElse;

import com.github.dockerjava.api.DockerClient;
import com.github.dockerjava.api.command.CreateContainerCmd;
import com.github.dockerjava.api.model.Capability;
import com.github.dockerjava.api.model.DeviceRequest;
import com.github.dockerjava.api.model.HealthCheck;
import com.github.dockerjava.api.model.HostConfig;
import com.github.dockerjava.api.model.Info;
import com.github.dockerjava.api.model.LogConfig;
import com.github.dockerjava.api.model.Mount;
import com.github.dockerjava.api.model.MountType;
import com.github.dockerjava.api.model.VolumeOptions;
import com.github.dockerjava.core.DockerClientConfig;
import io.agenticsandbox.Network;
import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.runtime.MachineConfig;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Defines the isolation of a sandbox's container. The engine adds its own AppArmor profile where the host has
 * AppArmor.
 *
 * @param tools the volume for {@link GuestLayout#TOOLS}
 * @param rootRefusal empty if the sandbox may use root
 * @param seccomp the profile, or for Podman its path
 */
record ContainerSpec(
        String owner,
        Image image,
        MachineConfig config,
        Info engine,
        List<Mount> data,
        Network.Mode network,
        List<String> preload,
        Optional<String> tools,
        String rootRefusal,
        String seccomp,
        boolean isPodman) {
    static final String FINGERPRINT_LABEL = "io.agenticsandbox.fingerprint";

    static boolean supports(Info engine, String feature) {
        return Boolean.TRUE.equals(engine.getRawValues().get(feature));
    }

    ContainerSpec withMounts(List<Mount> more) {
        return new ContainerSpec(
                owner,
                image,
                config,
                engine,
                Stream.concat(data.stream(), more.stream()).toList(),
                network,
                preload,
                tools,
                rootRefusal,
                seccomp,
                isPodman);
    }

    Map<String, String> volumeLabels(String container) {
        return Map.of(DockerRuntime.OWNER_LABEL, owner, VolumeDisk.CONTAINER_LABEL, container);
    }

    /** The engine makes the volumes, given by name and mount point, if they do not exist. */
    CreateContainerCmd create(DockerClient client, String name, String from, Map<String, String> volumes)
            throws IOException {
        Map<String, String> labels = volumeLabels(name);
        if (isPodman) {
            // The engine drops the labels of volumes that it creates implicitly, and a sweep finds volumes by label.
            volumes.keySet()
                    .forEach(volume -> client.createVolumeCmd()
                            .withName(volume)
                            .withLabels(labels)
                            .exec());
        }
        return client.createContainerCmd(from)
                .withName(name)
                .withLabels(Map.of(DockerRuntime.OWNER_LABEL, owner, FINGERPRINT_LABEL, fingerprint(volumes)))
                .withEntrypoint(AgentBundle.command(tools.isPresent()))
                // The image's libraries do not fit the agent's Python. The user's programs get the image's variables
                // from the agent.
                .withEnv("LD_PRELOAD=")
                .withUser(user())
                .withHostName(GuestLayout.HOSTNAME)
                .withWorkingDir("/")
                .withHealthcheck(new HealthCheck().withTest(List.of("NONE")))
                // The agent's stdin then closes with the server's connection, which makes the agent exit.
                .withStdinOpen(true)
                .withStdInOnce(true)
                .withAttachStdin(true)
                .withAttachStdout(true)
                .withAttachStderr(true)
                .withHostConfig(hostConfig(volumes, labels));
    }

    /** Returns a hash that is equal on any two servers that would create the same container. */
    String fingerprint(Map<String, String> volumes) throws IOException {
        return Ids.fingerprint(DockerClientConfig.getDefaultObjectMapper()
                .writeValueAsString(
                        List.of(user(), AgentBundle.command(tools.isPresent()), hostConfig(volumes, Map.of()))));
    }

    private boolean hasRoot() {
        return config.builds() || rootRefusal.isEmpty();
    }

    /** An agent that starts as root becomes the default user by itself. */
    private String user() {
        if (hasRoot()) {
            return "0:0";
        }
        return image.config().user().isEmpty() || image.config().runsAsRoot()
                ? GuestLayout.UID + ":" + GuestLayout.UID
                : image.config().user();
    }

    private HostConfig hostConfig(Map<String, String> volumes, Map<String, String> labels) {
        List<Mount> mounts = new ArrayList<>(data);
        tools.ifPresent(volume -> mounts.add(new Mount()
                .withType(MountType.VOLUME)
                .withSource(volume)
                .withTarget(GuestLayout.TOOLS)
                .withReadOnly(true)
                .withVolumeOptions(new VolumeOptions().withNoCopy(true))));
        volumes.forEach((volume, target) -> mounts.add(new Mount()
                .withType(MountType.VOLUME)
                .withSource(volume)
                .withTarget(target)
                .withVolumeOptions(new VolumeOptions().withLabels(labels))));
        config.volumes()
                .forEach(volume -> mounts.add(new Mount()
                        .withType(MountType.VOLUME)
                        .withSource(VolumeDisk.PREFIX + volume.storage())
                        .withTarget(volume.path())
                        .withReadOnly(volume.readOnly())
                        .withVolumeOptions(new VolumeOptions().withNoCopy(true))));
        HostConfig hostConfig = HostConfig.newHostConfig()
                .withNetworkMode(
                        network == Network.Mode.ISOLATED
                                ? "none"
                                : network.name().toLowerCase(Locale.ROOT))
                .withCapDrop(Capability.ALL)
                .withSecurityOpts(List.of("no-new-privileges", "seccomp=" + seccomp))
                .withInit(false)
                .withMemory(config.memoryBytes())
                .withMemorySwap(config.memoryBytes())
                .withShmSize(config.memoryBytes() / 2)
                .withPidsLimit((long) GuestLayout.MAX_PROCESSES)
                .withMounts(mounts)
                // A log would keep a copy of every frame.
                .withLogConfig(new LogConfig(LogConfig.LoggingType.NONE));
        if (network == Network.Mode.ISOLATED) {
            // The agent answers DNS, and stands in for allowed hosts on their own ports.
            hostConfig
                    .withDns("127.0.0.1")
                    .withDnsSearch(".")
                    .withExtraHosts(GuestLayout.HOSTNAME + ":127.0.0.1")
                    .withSysctls(Map.of("net.ipv4.ip_unprivileged_port_start", "0"));
        }
        if (hasRoot()) {
            hostConfig.withCapAdd(GuestLayout.ROOT_CAPABILITIES.stream()
                    .map(Capability::valueOf)
                    .toArray(Capability[]::new));
        }
        if (config.gpu()) {
            hostConfig.withDeviceRequests(
                    List.of(new DeviceRequest().withCount(-1).withCapabilities(List.of(List.of("gpu")))));
        }
        // The engine refuses more cores than it has, and any number where it cannot limit them.
        int cores = Math.min(config.vcpu(), requireNonNullElse(engine.getNCPU(), 1));
        return supports(engine, "CpuCfsQuota") ? hostConfig.withNanoCPUs(cores * 1_000_000_000L) : hostConfig;
    }
}
