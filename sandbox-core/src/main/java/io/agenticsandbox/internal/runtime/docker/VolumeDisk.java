package io.agenticsandbox.internal.runtime.docker;

import java.util.concurrent.atomic.AtomicInteger;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.docker.DockerEngine;
import io.agenticsandbox.guest.GuestLayout;
import java.io.IOException;
import io.agenticsandbox.internal.system.Ids;
import io.agenticsandbox.internal.runtime.Machine;
import java.util.Map;

import com.github.dockerjava.api.exception.NotFoundException;

/** A disk that is three volumes, since older engines cannot mount parts of one. */
final class VolumeDisk implements Disk {
    private final DockerEngine engine;
    private final ContainerSpec spec;
    private final String name;
    private final Map<String, String> volumes;
    private final AtomicInteger starts = new AtomicInteger();

    VolumeDisk(DockerEngine engine, ContainerSpec spec) {
        this.engine = engine;
        this.spec = spec;
        this.name = "agentic-sandbox-" + spec.owner() + "-" + Ids.randomHex(4);
        this.volumes = Map.of(name + "-workspace", GuestLayout.WORKSPACE, name + "-home", GuestLayout.HOME, name + "-tmp", GuestLayout.TMP);
    }

    @Override
    public Machine start() throws IOException, InterruptedException {
        return DockerMachine.start(engine, spec, name + "-" + starts.incrementAndGet(), volumes);
    }

    @Override
    public void delete() throws IOException, InterruptedException {
        for (String volume : volumes.keySet()) {
            remove(engine, volume);
        }
    }

    static void remove(DockerEngine engine, String volume) throws IOException, InterruptedException {
        engine.call(client -> {
            try {
                return client.removeVolumeCmd(volume).exec();
            } catch (NotFoundException neverMade) {
                return null;
            }
        });
    }
}
