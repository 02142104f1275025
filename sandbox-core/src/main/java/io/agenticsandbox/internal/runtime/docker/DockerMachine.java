package io.agenticsandbox.internal.runtime.docker;

import com.github.dockerjava.api.exception.ConflictException;
import com.github.dockerjava.api.exception.NotFoundException;
import com.github.dockerjava.api.model.Mount;
import io.agenticsandbox.Network;
import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.internal.os.Removals;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;

/** A container whose attached standard streams are the channel. */
record DockerMachine(Agent agent, DockerEngine engine, String container) implements Machine {
    private static final int KEPT_ERRORS = 2000;
    private static final Duration REMOVAL_PAUSE = Duration.ofMillis(50);

    /** The name is chosen beforehand, so that a creation whose answer was lost can still be undone. */
    static Machine start(
            DockerEngine engine, ContainerSpec spec, String name, Map<String, String> volumes, boolean isEmpty)
            throws IOException, InterruptedException {
        Connection connection = null;
        try {
            engine.call(client -> spec.create(client, name, volumes).exec());
            OutputTail errors = new OutputTail(KEPT_ERRORS);
            connection = engine.attach(name, errors);
            engine.call(client -> client.startContainerCmd(name).exec());
            AgentLaunch launch = new AgentLaunch(spec.config(), spec.image())
                    .withWatchedDisk(spec.data().stream().map(Mount::getTarget).toList(), isEmpty)
                    .withCgroupCounters()
                    .asUnused(isEmpty, spec.preload());
            return new DockerMachine(
                    (spec.network() == Network.Mode.ISOLATED ? launch.withProxies() : launch)
                            .connect(connection, errors),
                    engine,
                    name);
        } catch (IOException | InterruptedException | RuntimeException e) {
            try {
                if (connection != null) {
                    connection.closer().close();
                }
                removeNowOrLater(engine, name);
            } catch (IOException alsoFailed) {
                e.addSuppressed(alsoFailed);
            }
            throw e;
        }
    }

    @Override
    public Usage usage() throws IOException, InterruptedException {
        JsonObject stats = engine.get("/containers/" + container + "/stats?stream=false&one-shot=true");
        return new Usage(
                Duration.ofNanos(stats.object("cpu_stats")
                        .object("cpu_usage")
                        .integer("total_usage")
                        .orElse(0L)),
                stats.object("memory_stats").integer("usage").orElse(0L));
    }

    @Override
    public void destroy() throws IOException, InterruptedException {
        agent.disconnect("it was stopped");
        removeNowOrLater(engine, container);
    }

    /** No name is used twice, so a late removal cannot hit a newer machine. */
    private static void removeNowOrLater(DockerEngine engine, String container)
            throws IOException, InterruptedException {
        try {
            remove(engine, container);
        } catch (IOException | InterruptedException e) {
            Removals.repeat("The container " + container, () -> remove(engine, container));
            throw e;
        }
    }

    /** Returns when the container is gone. Its volumes may be held a moment longer. */
    static void remove(DockerEngine engine, String container) throws IOException, InterruptedException {
        engine.call(client -> {
            while (true) {
                try {
                    client.removeContainerCmd(container)
                            .withForce(true)
                            .withRemoveVolumes(true)
                            .exec();
                    return true;
                } catch (NotFoundException gone) {
                    return false;
                } catch (ConflictException engineIsRemovingIt) {
                    Thread.sleep(REMOVAL_PAUSE);
                }
            }
        });
    }
}
