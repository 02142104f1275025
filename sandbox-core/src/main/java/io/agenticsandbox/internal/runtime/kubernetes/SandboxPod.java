package io.agenticsandbox.internal.runtime.kubernetes;

import io.agenticsandbox.KubernetesSettings;
import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.fabric8.kubernetes.api.model.Affinity;
import io.fabric8.kubernetes.api.model.AffinityBuilder;
import io.fabric8.kubernetes.api.model.Container;
import io.fabric8.kubernetes.api.model.ContainerBuilder;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.api.model.PodSecurityContext;
import io.fabric8.kubernetes.api.model.PodSecurityContextBuilder;
import io.fabric8.kubernetes.api.model.Quantity;
import io.fabric8.kubernetes.api.model.Volume;
import io.fabric8.kubernetes.api.model.VolumeBuilder;
import io.fabric8.kubernetes.api.model.VolumeMountBuilder;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Defines the isolation of a sandbox's Pod. The Pod meets the Pod Security level {@code restricted}, or with root
 * {@code baseline}.
 *
 * @param rootRefusal empty if the sandbox may use root
 * @param dataTargets where the operator's read-only folders go
 */
record SandboxPod(
        KubernetesSettings settings,
        MachineConfig config,
        PodImages images,
        String rootRefusal,
        List<String> dataTargets,
        PodDeadline deadline) {
    static final String SANDBOX = "sandbox";
    static final String SIDECAR = "door";
    static final String DISK_IN_SIDECAR = "/mnt/disk";

    /** Holds the changes to the system while the sandbox has no Pod. */
    static final String SYSTEM_FILE = "/.sandbox-state/changes";

    /** The disk's folders, and where the sandbox has them. */
    static final Map<String, String> DISK_PARTS = new TreeMap<>(Map.of(
            "workspace",
            GuestLayout.WORKSPACE,
            "home",
            GuestLayout.HOME,
            "tmp",
            GuestLayout.TMP,
            "system",
            "/.sandbox-state"));

    private static final String DISK = "disk";
    private static final String DATA = "data";
    private static final String TOOLS = "tools";
    private static final String SHARED_MEMORY = "shm";
    private static final String VOLUME_FOLDER = "files";
    private static final long USER = GuestLayout.UID;

    // As PID 1 it would ignore SIGTERM without the trap.
    private static final String WAIT = "trap exit TERM; while :; do sleep 86400 & wait; done";

    // The kubelet starts the next container only after this hook, and would make the missing folders as root, whom git
    // then distrusts. What fails here is left to the kubelet.
    private static final String MAKE_FOLDERS =
            "for folder; do [ -e \"$folder\" ] || { mkdir -p \"$folder\"; chmod g-s \"$folder\"; chown 1000:1000 \"$folder\"; }; done; true";

    // Runs in the sandbox's image, whose own /workspace and HOME the disk would hide.
    private static final String SEED = """
        PATH=/.sandbox/bin
        seed() { [ ! -d "$1" ] || { cp -a "$1" "$2" && chown -h 1000:1000 "$2" || [ -d "$2" ]; }; }
        seed /workspace /mnt/disk/workspace && seed /home/sandbox /mnt/disk/home""";

    /** A mount of the sandbox's container. The sidecar has its whole volume below /mnt. */
    private record Part(String volume, String folder, String target, boolean readOnly) {
        String inSidecar() {
            return "/mnt/" + volume + "/" + folder;
        }
    }

    static String dataInSidecar(int index) {
        return "/mnt/" + DATA + "/" + index;
    }

    /** Without a claim, the disk is the node's and goes with the Pod. */
    Pod build(String server, String disk, Optional<String> claim, boolean isNew) {
        return new PodBuilder()
                .withNewMetadata()
                .withName("sandbox-" + Ids.randomHex(8))
                .withLabels(Labels.of(server, disk))
                .addToLabels(Labels.SANDBOX, Labels.UNCLAIMED)
                .addToAnnotations(Labels.ATTACH_KEY, Ids.randomHex(16))
                .addToAnnotations(Labels.AGENT_VERSION, AgentBundle.version())
                // Karpenter would evict it to pack its nodes tighter, and an emptyDir goes with its Pod.
                .addToAnnotations("karpenter.sh/do-not-disrupt", "true")
                .endMetadata()
                .withNewSpec()
                .withRestartPolicy("Never")
                .withActiveDeadlineSeconds(deadline.unclaimedSeconds())
                // 0 would drop the Pod from the API while it may still write to a claim.
                .withTerminationGracePeriodSeconds(1L)
                .withAutomountServiceAccountToken(false)
                .withEnableServiceLinks(false)
                .withRuntimeClassName(settings.runtimeClass().orElse(null))
                .withHostname(GuestLayout.HOSTNAME)
                .withDnsPolicy("None")
                .withNewDnsConfig()
                .withNameservers("127.0.0.1")
                .endDnsConfig()
                .withAffinity(ownArchitecture())
                .withSecurityContext(securityContext())
                .withVolumes(volumes(claim))
                .withInitContainers(initContainers(isNew))
                .withContainers(sidecar(), sandbox())
                .endSpec()
                .build();
    }

    boolean hasRoot() {
        return rootRefusal.isEmpty();
    }

    /** Without root, the agent's files in one of the project's images are safe where they are. */
    private boolean mountsTools() {
        return images.hasTools() && (hasRoot() || images.isForeign());
    }

    private List<Container> initContainers(boolean isNew) {
        List<Container> containers = new ArrayList<>();
        if (mountsTools()) {
            containers.add(helper(
                            TOOLS,
                            images.sidecar(),
                            List.of("cp", "-a", GuestLayout.TOOLS, "/mnt/tools/" + VOLUME_FOLDER))
                    .withVolumeMounts(mount(TOOLS, "/mnt/tools").build())
                    .build());
        }
        if (isNew && images.isForeign()) {
            containers.add(helper("seed", images.sandbox(), List.of(GuestLayout.TOOLS + "/bin/sh", "-c", SEED))
                    .withVolumeMounts(
                            mount(DISK, DISK_IN_SIDECAR).build(),
                            mount(TOOLS, GuestLayout.TOOLS)
                                    .withSubPath(VOLUME_FOLDER)
                                    .withReadOnly(true)
                                    .build())
                    .build());
        }
        return containers;
    }

    /** The server builds images for its own architecture. It is only preferred, since they may have been built elsewhere. */
    private static Affinity ownArchitecture() {
        return new AffinityBuilder()
                .withNewNodeAffinity()
                .addNewPreferredDuringSchedulingIgnoredDuringExecution()
                .withWeight(100)
                .withNewPreference()
                .addNewMatchExpression()
                .withKey("kubernetes.io/arch")
                .withOperator("In")
                .withValues(Platform.architecture())
                .endMatchExpression()
                .endPreference()
                .endPreferredDuringSchedulingIgnoredDuringExecution()
                .endNodeAffinity()
                .build();
    }

    private PodSecurityContext securityContext() {
        return new PodSecurityContextBuilder()
                .withRunAsNonRoot(!hasRoot())
                .withRunAsUser(hasRoot() ? 0 : USER)
                .withRunAsGroup(hasRoot() ? 0 : USER)
                .withFsGroup(USER)
                // Otherwise every start would make each file in a claim group-writable.
                .withFsGroupChangePolicy("OnRootMismatch")
                .withNewSeccompProfile()
                .withType("RuntimeDefault")
                .endSeccompProfile()
                // The agent answers DNS, and stands in for allowed hosts on their own ports.
                .addNewSysctl("net.ipv4.ip_unprivileged_port_start", "0")
                .build();
    }

    private Container sandbox() {
        long millicores = 1000L * config.vcpu();
        Map<String, Quantity> limits = resources(millicores, config.memoryBytes());
        if (config.gpu()) {
            limits.put("nvidia.com/gpu", new Quantity("1"));
        }
        int percent = settings.reservedPercent();
        Map<String, Quantity> requests = resources(millicores * percent / 100, config.memoryBytes() * percent / 100);
        // Otherwise the scheduler overfills a node's disk, and this Pod is among the first to be evicted.
        requests.put("ephemeral-storage", new Quantity(Long.toString(config.diskBytes() * percent / 100)));
        return confined(SANDBOX, images.sandbox(), AgentBundle.podCommand(images.hasTools()))
                .editSecurityContext()
                .withReadOnlyRootFilesystem(false)
                .endSecurityContext()
                .addNewEnv()
                .withName("LD_PRELOAD")
                .withValue("")
                .endEnv()
                .withNewResources()
                .withLimits(limits)
                .withRequests(requests)
                .endResources()
                .withVolumeMounts(parts().stream()
                        .map(part -> mount(part.volume(), part.target())
                                .withSubPath(part.folder())
                                .withReadOnly(part.readOnly())
                                .build())
                        .toList())
                .addToVolumeMounts(mount(SHARED_MEMORY, "/dev/shm").build())
                .build();
    }

    private Container sidecar() {
        List<Part> parts = parts();
        List<String> makeFolders = new ArrayList<>(List.of("sh", "-c", MAKE_FOLDERS, "sh"));
        parts.forEach(part -> makeFolders.add(part.inSidecar()));
        // Also creates the mount points that lie inside another mount.
        parts.forEach(outer -> parts.stream()
                .filter(inner -> inner.target().startsWith(outer.target() + "/"))
                .forEach(inner -> makeFolders.add(outer.inSidecar()
                        + inner.target().substring(outer.target().length()))));
        return helper(SIDECAR, images.sidecar(), List.of("sh", "-c", WAIT))
                .withNewLifecycle()
                .withNewPostStart()
                .withNewExec()
                .withCommand(makeFolders)
                .endExec()
                .endPostStart()
                .endLifecycle()
                .withVolumeMounts(Stream.concat(Stream.of(DISK), parts.stream().map(Part::volume))
                        .distinct()
                        .map(volume -> mount(volume, "/mnt/" + volume).build())
                        .toList())
                .build();
    }

    private ContainerBuilder helper(String name, String image, List<String> command) {
        return confined(name, image, command)
                .withNewResources()
                .withLimits(resources(1000, 128L << 20))
                .withRequests(resources(1, 4L << 20))
                .endResources();
    }

    private ContainerBuilder confined(String name, String image, List<String> command) {
        return new ContainerBuilder()
                .withName(name)
                .withImage(image)
                .withImagePullPolicy("IfNotPresent")
                // Kubernetes would expand $(NAME), and halves each $$.
                .withCommand(
                        command.stream().map(word -> word.replace("$", "$$")).toList())
                .withWorkingDir("/")
                .withTerminationMessagePolicy("FallbackToLogsOnError")
                .withNewSecurityContext()
                .withAllowPrivilegeEscalation(false)
                .withReadOnlyRootFilesystem(true)
                .withNewCapabilities()
                .withDrop("ALL")
                .withAdd(hasRoot() ? GuestLayout.ROOT_CAPABILITIES : List.of())
                .endCapabilities()
                .endSecurityContext();
    }

    /** Outer ones first. */
    private List<Part> parts() {
        List<Part> parts = new ArrayList<>();
        DISK_PARTS.forEach((folder, target) -> parts.add(new Part(DISK, folder, target, false)));
        parts.removeIf(part -> config.hasVolumeAt(part.target()));
        config.volumes()
                .forEach(volume ->
                        parts.add(new Part(volume.storage(), VOLUME_FOLDER, volume.path(), volume.readOnly())));
        for (int index = 0; index < dataTargets.size(); index++) {
            parts.add(new Part(DATA, Integer.toString(index), dataTargets.get(index), true));
        }
        if (mountsTools()) {
            parts.add(new Part(TOOLS, VOLUME_FOLDER, GuestLayout.TOOLS, true));
        }
        parts.sort(Comparator.comparing(Part::target));
        return parts;
    }

    private List<Volume> volumes(Optional<String> claim) {
        List<Volume> volumes = new ArrayList<>(List.of(
                // The agent enforces the disk's size. The kubelet evicts a sandbox that exceeds it anyway.
                claim.map(name -> claimed(DISK, name)).orElseGet(() -> empty(DISK, null, maxDiskBytes())),
                empty(SHARED_MEMORY, "Memory", config.memoryBytes() / 2)));
        if (!dataTargets.isEmpty()) {
            volumes.add(unlimited(DATA));
        }
        if (mountsTools()) {
            volumes.add(unlimited(TOOLS));
        }
        config.volumes().stream()
                .map(Attachment::storage)
                .distinct()
                .forEach(storage -> volumes.add(claimed(storage, Claims.nameOf(storage))));
        return volumes;
    }

    long maxDiskBytes() {
        return 2 * config.diskBytes() + (1L << 30);
    }

    private static Volume unlimited(String name) {
        return new VolumeBuilder()
                .withName(name)
                .withNewEmptyDir()
                .endEmptyDir()
                .build();
    }

    private static Volume claimed(String name, String claim) {
        return new VolumeBuilder()
                .withName(name)
                .withNewPersistentVolumeClaim(claim, false)
                .build();
    }

    private static Volume empty(String name, @Nullable String medium, long bytes) {
        return new VolumeBuilder()
                .withName(name)
                .withNewEmptyDir()
                .withMedium(medium)
                .withNewSizeLimit(Long.toString(bytes))
                .endEmptyDir()
                .build();
    }

    private static VolumeMountBuilder mount(String volume, String path) {
        return new VolumeMountBuilder().withName(volume).withMountPath(path);
    }

    private static Map<String, Quantity> resources(long millicores, long memoryBytes) {
        return new TreeMap<>(
                Map.of("cpu", new Quantity(millicores + "m"), "memory", new Quantity(Long.toString(memoryBytes))));
    }
}
