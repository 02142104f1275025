package io.agenticsandbox.internal.runtime.docker;

import com.github.dockerjava.api.exception.ConflictException;
import com.github.dockerjava.api.exception.NotFoundException;
import com.github.dockerjava.api.model.Mount;
import io.agenticsandbox.Network;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Removals;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.internal.runtime.UnpackedLayer;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A disk that is a container's own layer and three volumes, since older engines cannot mount parts of one. */
final class VolumeDisk implements Disk {
    static final String PREFIX = "agentic-sandbox-";

    /** On a disk's volumes, unless they are of format 1, whose containers were removed at each stop. */
    static final String CONTAINER_LABEL = "io.agenticsandbox.container";

    private static final Map<String, String> PARTS =
            Map.of("-workspace", GuestLayout.WORKSPACE, "-home", GuestLayout.HOME, "-tmp", GuestLayout.TMP);
    /** After a crash, containerd can keep a task or its folder under a container's id, and then refuses every start. */
    private static final Pattern STALE_TASK =
            Pattern.compile("^Docker at .*([0-9a-f]{64}: (already|file) exists|id already in use)");

    private static final int REMOVAL_ATTEMPTS = 20;
    private static final Duration REMOVAL_PAUSE = Duration.ofMillis(50);

    private final RuntimeContext context;
    private final DockerEngine engine;
    private final Containers containers;
    private final ContainerSpec spec;
    private final String name;
    private final String container;
    private final Optional<HostFolders> hostFolders;
    private final List<String> dataTargets;
    private boolean isNew;
    private boolean mayBeSaved;

    VolumeDisk(
            RuntimeContext context, ContainerSpec spec, String name, boolean isNew, Optional<HostFolders> hostFolders)
            throws IOException {
        this.context = context;
        this.engine = DockerEngine.configured();
        this.containers = new Containers(engine);
        this.container = PREFIX + name;
        this.spec = spec.withMounts(
                hostFolders.map(folders -> folders.mounts(container)).orElse(List.of()));
        this.hostFolders = hostFolders;
        this.dataTargets = spec.data().stream().map(Mount::getTarget).toList();
        this.name = name;
        this.isNew = isNew;
    }

    /** Opens a disk after checking its volumes, because the engine would silently recreate missing ones, empty. */
    static VolumeDisk open(RuntimeContext context, ContainerSpec spec, String name)
            throws IOException, InterruptedException {
        DockerEngine engine = DockerEngine.configured();
        if (!exists(engine, PREFIX + name + "-home")) {
            throw new IOException("Docker at " + engine.address() + " has no volume " + PREFIX + name + "-home.");
        }
        return new VolumeDisk(
                context, spec, name, false, HostFolders.open(context.folder().stored(name)));
    }

    /** Every volume that a disk or a named volume can consist of. */
    static List<String> volumesOf(String name) {
        return Stream.concat(Stream.of(""), PARTS.keySet().stream())
                .map(part -> PREFIX + name + part)
                .toList();
    }

    @Override
    public String name() {
        return name;
    }

    @Override
    public Machine start() throws IOException, InterruptedException {
        try {
            return startContainer();
        } catch (IOException e) {
            if (!STALE_TASK.matcher(String.valueOf(e.getMessage())).find()) {
                throw e;
            }
            // The replacement has another id, and the same files.
            containers.saveAndRemove(container);
            return startContainer();
        }
    }

    private Machine startContainer() throws IOException, InterruptedException {
        for (Attachment volume : spec.config().volumes()) {
            if (!exists(engine, PREFIX + volume.storage())) {
                containers.fillVolume(PREFIX + volume.storage(), spec.image(), GuestLayout.WORKSPACE, spec.owner());
            }
        }
        boolean wasNew = isNew;
        isNew = false;
        mayBeSaved |= !wasNew;
        Machine.Past past = Machine.Past.NONE;
        if (wasNew) {
            if (hostFolders.isPresent()) {
                hostFolders
                        .get()
                        .create(
                                engine,
                                container,
                                spec.volumeLabels(container),
                                context.settings().durable() || spec.config().preserved());
            }
            create(spec.image().dockerName());
        } else {
            past = reuseOrCreate();
        }
        Optional<UnpackedLayer> layer = hostFolders.flatMap(HostFolders::layer);
        if (layer.isPresent()) {
            hostFolders.get().allowRemount();
        }
        boolean isEmpty = wasNew && Image.isOwn(spec.config().image());
        AgentLaunch launch = new AgentLaunch(spec.config(), spec.image())
                .withUsers(spec.rootRefusal())
                .withChangesSince(
                        wasNew ? Optional.empty() : containers.find(container).map(Containers::createdAt))
                .withWatchedDisk(dataTargets, isEmpty)
                .withCgroupCounters()
                .withOtherPython(spec.tools().orElse(""))
                .asUnused(wasNew && layer.isEmpty(), spec.preload());
        if (layer.isPresent()) {
            launch.withSharedLayer(layer.get());
        }
        DockerMachine machine = DockerMachine.start(
                engine,
                container,
                spec.network() == Network.Mode.ISOLATED ? launch.withProxies() : launch,
                past,
                layer.map(mounted -> mounted.layer().id()));
        // Only root can look into the engine's folder.
        if (Platform.isRoot() && DockerRuntime.isLocal(engine, spec.engine())) {
            context.diskWatch()
                    .add(
                            machine.agent(),
                            spec.config(),
                            isEmpty,
                            Path.of(String.valueOf(spec.engine().getDockerRootDir())),
                            machine::locateFiles);
        }
        return machine;
    }

    @Override
    public void delete() throws IOException, InterruptedException {
        try {
            containers.remove(container);
        } catch (IOException | InterruptedException e) {
            // A create request whose response was lost may still take effect.
            Removals.repeat("The container " + container, () -> containers.remove(container));
            throw e;
        }
        if (mayBeSaved) {
            containers.removeSavedImage(container);
        }
        for (String part : PARTS.keySet()) {
            remove(engine, PREFIX + name + part);
        }
        if (hostFolders.isPresent()) {
            SharedLayer.deleteStored(hostFolders.get().path());
        }
    }

    /** The engine forgets a container before it releases its volumes, so a volume may be in use by one that is gone. */
    static void remove(DockerEngine engine, String volume) throws IOException, InterruptedException {
        engine.call(client -> {
            for (int attempt = 1; ; attempt++) {
                try {
                    client.removeVolumeCmd(volume).exec();
                    return true;
                } catch (NotFoundException neverMade) {
                    return false;
                } catch (ConflictException inUse) {
                    if (attempt == REMOVAL_ATTEMPTS) {
                        throw inUse;
                    }
                    Thread.sleep(REMOVAL_PAUSE);
                }
            }
        });
    }

    private Machine.Past reuseOrCreate() throws IOException, InterruptedException {
        Optional<JsonObject> found = containers.find(container);
        if (found.isPresent()) {
            containers.stop(container);
            if (Containers.labelOf(found.get(), ContainerSpec.FINGERPRINT_LABEL)
                    .equals(spec.fingerprint(ownVolumes()))) {
                return Machine.Past.NONE;
            }
            containers.saveAndRemove(container);
        }
        Optional<String> saved = containers.findSavedImage(container);
        boolean isLost = saved.isEmpty()
                && engine.get("/volumes/" + container + "-home")
                        .object("Labels")
                        .has(CONTAINER_LABEL);
        create(saved.orElse(spec.image().dockerName()));
        return isLost
                ? Machine.Past.lostSystem("its stopped container was removed, as `docker container prune` does")
                : Machine.Past.NONE;
    }

    private void create(String image) throws IOException, InterruptedException {
        engine.call(
                client -> spec.create(client, container, image, ownVolumes()).exec());
    }

    /** What a build writes to /workspace and HOME is part of its image. */
    private Map<String, String> ownVolumes() {
        Map<String, String> own = new TreeMap<>();
        PARTS.forEach((part, target) -> {
            if (!spec.config().hasVolumeAt(target)
                    && ((!spec.config().builds() && hostFolders.isEmpty()) || target.equals(GuestLayout.TMP))) {
                own.put(container + part, target);
            }
        });
        return own;
    }

    static boolean exists(DockerEngine engine, String volume) throws IOException, InterruptedException {
        return engine.get("/volumes/" + volume).has("Name");
    }
}
