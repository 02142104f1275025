package io.agenticsandbox.internal.runtime.docker;

import com.github.dockerjava.api.exception.NotFoundException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.docker.DockerEngine;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.system.Ids;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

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
        this.volumes = Map.of(
                name + "-workspace",
                GuestLayout.WORKSPACE,
                name + "-home",
                GuestLayout.HOME,
                name + "-tmp",
                GuestLayout.TMP);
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
                client.removeVolumeCmd(volume).exec();
                return true;
            } catch (NotFoundException neverMade) {
                return false;
            }
        });
    }
}
