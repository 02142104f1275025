package io.agenticsandbox.internal.runtime.docker;

import com.github.dockerjava.api.exception.ConflictException;
import com.github.dockerjava.api.exception.NotFoundException;
import com.github.dockerjava.api.model.HostConfig;
import com.github.dockerjava.api.model.Mount;
import com.github.dockerjava.api.model.MountType;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A disk that is three volumes, since older engines cannot mount parts of one. */
final class VolumeDisk implements Disk {
    static final String PREFIX = "agentic-sandbox-";
    private static final Map<String, String> PARTS =
            Map.of("-workspace", GuestLayout.WORKSPACE, "-home", GuestLayout.HOME, "-tmp", GuestLayout.TMP);
    private static final int REMOVAL_ATTEMPTS = 20;
    private static final Duration REMOVAL_PAUSE = Duration.ofMillis(50);

    private final DockerEngine engine;
    private final ContainerSpec spec;
    private final String name;
    private boolean isEmpty;

    VolumeDisk(DockerEngine engine, ContainerSpec spec, String name, boolean isEmpty) {
        this.engine = engine;
        this.spec = spec;
        this.name = name;
        this.isEmpty = isEmpty;
    }

    /** The engine would silently make missing volumes again, empty. */
    static VolumeDisk open(DockerEngine engine, ContainerSpec spec, String name)
            throws IOException, InterruptedException {
        if (!exists(engine, PREFIX + name + "-home")) {
            throw new IOException("Docker at " + engine.address() + " has no volume " + PREFIX + name + "-home.");
        }
        return new VolumeDisk(engine, spec, name, false);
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
        for (Attachment volume : spec.config().volumes()) {
            createIfMissing(PREFIX + volume.storage());
        }
        Map<String, String> own = new HashMap<>();
        PARTS.forEach((part, target) -> {
            if (!spec.config().hasVolumeAt(target)) {
                own.put(PREFIX + name + part, target);
            }
        });
        boolean wasEmpty = isEmpty;
        isEmpty = false;
        return DockerMachine.start(engine, spec, PREFIX + spec.owner() + "-" + Ids.randomHex(6), own, wasEmpty);
    }

    @Override
    public void delete() throws IOException, InterruptedException {
        for (String part : PARTS.keySet()) {
            remove(engine, PREFIX + name + part);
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

    /** A new volume takes the owner of the folder that it is first mounted on, even if the container never starts. */
    private void createIfMissing(String volume) throws IOException, InterruptedException {
        if (!exists(engine, volume)) {
            Mount mount =
                    new Mount().withType(MountType.VOLUME).withSource(volume).withTarget(GuestLayout.WORKSPACE);
            DockerMachine.remove(
                    engine,
                    engine.call(client -> client.createContainerCmd(spec.image().dockerName())
                            .withCmd("true")
                            .withLabels(Map.of(DockerRuntime.OWNER_LABEL, spec.owner()))
                            .withHostConfig(HostConfig.newHostConfig().withMounts(List.of(mount)))
                            .exec()
                            .getId()));
        }
    }

    private static boolean exists(DockerEngine engine, String volume) throws IOException, InterruptedException {
        return engine.get("/volumes/" + volume).has("Name");
    }
}
