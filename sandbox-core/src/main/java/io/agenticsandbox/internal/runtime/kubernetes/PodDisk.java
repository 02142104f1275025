package io.agenticsandbox.internal.runtime.kubernetes;

import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.SavedFiles;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.schema.JsonObject;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * A sandbox's files. A preserved sandbox has a claim. Any other has its Pod's emptyDir, which needs no storage system and
 * can wait in a pool, and an archive in the state folder while it is stopped.
 */
final class PodDisk implements Disk {
    private static final String CLAIM = "claim";

    private final PodLaunch launch;
    private final Pods pods;
    private final Claims claims;
    private final ServerFolder server;
    private final String name;
    private boolean isNew;
    private volatile String lastEnd = "its Pod is gone";

    private PodDisk(PodLaunch launch, String name, boolean isNew) {
        this.launch = launch;
        this.pods = new Pods(launch.cluster());
        this.claims = new Claims(launch.cluster());
        this.server = launch.context().folder();
        this.name = name;
        this.isNew = isNew;
    }

    static PodDisk create(PodLaunch launch) {
        return new PodDisk(
                launch, launch.context().folder().newName(launch.spec().config().preserved() ? CLAIM : "disk"), true);
    }

    static PodDisk open(PodLaunch launch, String name) throws IOException, InterruptedException {
        PodDisk disk = new PodDisk(launch, name, false);
        if (disk.hasClaim() && !disk.claims.exists(name)) {
            throw new IOException(
                    "the namespace " + launch.cluster().namespace() + " has no claim " + Claims.nameOf(name));
        }
        return disk;
    }

    /** Erases the disk but not its children's Pods: a restored sandbox gets a new disk, and keeps its children. */
    static void erase(Cluster cluster, String name) throws IOException, InterruptedException {
        Pods pods = new Pods(cluster);
        for (Pod pod : pods.labelled(Labels.DISK, name)) {
            pods.disownChildrenOf(pod.getMetadata().getName());
            pods.remove(pod.getMetadata().getName());
        }
        if (!name.contains("-disk-")) {
            new Claims(cluster).remove(name);
        }
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public Machine start() throws IOException, InterruptedException {
        boolean isEmpty = isNew;
        isNew = false;
        boolean hasRetired = false;
        for (Pod earlier : isEmpty ? List.<Pod>of() : pods.labelled(Labels.DISK, name)) {
            Optional<Machine> attached = attach(earlier);
            if (attached.isPresent()) {
                return attached.get();
            }
            hasRetired |= isClaimed(earlier);
            retire(earlier);
        }
        createClaims(isEmpty);
        Optional<Path> files = Optional.of(archive()).filter(Files::exists);
        Machine.Past past = Machine.Past.NONE;
        if (!isEmpty && !hasClaim() && files.isEmpty()) {
            past = Machine.Past.lostFiles(lastEnd);
        } else if (hasRetired && launch.spec().hasRoot()) {
            past = Machine.Past.lostSystem(
                    "its Pod ended without saving them, so the system is as it was at the sandbox's last stop");
        }
        long startedAt = System.nanoTime();
        Pod wanted = launch.spec()
                .build(server.id(), name, hasClaim() ? Optional.of(Claims.nameOf(name)) : Optional.empty(), isEmpty);
        try {
            Pod pod = pods.start(wanted, launch.context().settings().queueTimeout());
            Agent agent = launch.startAgent(pod, files, isEmpty, this::noteEnd);
            if (!isEmpty) {
                JsonObject loaded = agent.call(
                        Agent.request("load_system").put("path", SandboxPod.SYSTEM_FILE),
                        PodMachine.MAX_SYSTEM_COPY_TIME,
                        null,
                        Agent.Receiver.NONE);
                past = SavedFiles.whyIncomplete(loaded)
                        .map(Machine.Past::lostSystem)
                        .orElse(past);
            }
            return new PodMachine(this, pod, agent, past, startedAt);
        } catch (IOException | InterruptedException | RuntimeException e) {
            try {
                Threads.finish(() -> pods.requestRemoval(wanted.getMetadata().getName()));
            } catch (IOException alsoFailed) {
                e.addSuppressed(alsoFailed);
            }
            throw e;
        }
    }

    @Override
    public void delete() throws IOException, InterruptedException {
        dropArchive();
        erase(launch.cluster(), name);
    }

    Pods pods() {
        return pods;
    }

    PodDeadline deadline() {
        return launch.spec().deadline();
    }

    /** Saves the Pod's files, unless they are on a claim or already lost. */
    void saveFilesOf(String podName) throws IOException, InterruptedException {
        if (hasClaim()) {
            return;
        }
        Pod pod = pods.find(podName);
        if (pod != null && PodStates.runs(pod, SandboxPod.SIDECAR)) {
            new Sidecar(pods, podName).pack(archive(), launch.spec().maxDiskBytes());
        } else if (pod != null) {
            PodStates.endOf(pod).ifPresent(this::noteEnd);
        }
    }

    /** Deletes the archive, because a claimed Pod has newer files. */
    void dropArchive() throws IOException {
        Files.deleteIfExists(archive());
    }

    /** Empty if its agent is dead, or speaks another version's protocol. A cluster that cannot be asked is an error. */
    private Optional<Machine> attach(Pod pod) throws IOException, InterruptedException {
        if (!isClaimed(pod)
                || !PodStates.isUp(pod)
                || !Labels.read(pod, Labels.AGENT_VERSION).equals(AgentBundle.version())) {
            return Optional.empty();
        }
        pods.patch(
                pod.getMetadata().getName(),
                List.of(Pods.operation("replace", Labels.pointer(Labels.SERVER), server.id())));
        return launch.attachAgent(pod, this::noteEnd)
                .map(agent -> new PodMachine(this, pod, agent, Machine.Past.RUNNING, System.nanoTime()));
    }

    /** An unclaimed Pod was cut off while it started, and the archive still has the files. */
    private void retire(Pod pod) throws IOException, InterruptedException {
        String podName = pod.getMetadata().getName();
        if (isClaimed(pod)) {
            saveFilesOf(podName);
            pods.disownChildrenOf(podName);
        }
        pods.remove(podName);
    }

    private void createClaims(boolean withOwn) throws IOException, InterruptedException {
        MachineConfig config = launch.spec().config();
        Optional<String> storageClass = launch.spec().settings().storageClass();
        if (withOwn && hasClaim()) {
            claims.createIfMissing(name, config.diskBytes(), Labels.of(server.id(), name), storageClass);
        }
        for (Attachment volume : config.volumes()) {
            claims.createIfMissing(volume.storage(), volume.sizeBytes(), Labels.MANAGED, storageClass);
        }
    }

    private static boolean isClaimed(Pod pod) {
        return !Labels.read(pod, Labels.SANDBOX).equals(Labels.UNCLAIMED);
    }

    private boolean hasClaim() {
        return name.contains("-" + CLAIM + "-");
    }

    private Path archive() {
        return server.stored(name);
    }

    private void noteEnd(String reason) {
        lastEnd = reason;
    }
}
