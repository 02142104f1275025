package io.agenticsandbox.internal.runtime.docker;

import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.DiskWatch;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A container whose attached standard streams are the channel. */
record DockerMachine(Agent agent, DockerEngine engine, String container, Past past, Optional<String> mountedLayer)
        implements Machine {
    private static final int KEPT_ERRORS = 2000;

    /** Starts a container that exists and is stopped. */
    static DockerMachine start(
            DockerEngine engine, String container, AgentLaunch launch, Past past, Optional<String> layer)
            throws IOException, InterruptedException {
        OutputTail errors = new OutputTail(KEPT_ERRORS);
        Connection connection = engine.attach(container, errors);
        try {
            engine.call(client -> client.startContainerCmd(container).exec());
            return new DockerMachine(launch.connect(connection, errors), engine, container, past, layer);
        } catch (IOException | InterruptedException | RuntimeException e) {
            try {
                // An agent ends with its input.
                connection.closer().close();
            } catch (IOException alsoFailed) {
                e.addSuppressed(alsoFailed);
            }
            throw e;
        }
    }

    /** For an engine on this machine. */
    DiskWatch.Target locateFiles() throws IOException, InterruptedException {
        JsonObject found = new Containers(engine).find(container).orElseGet(JsonObject::new);
        List<Path> folders = Stream.concat(
                        found.object("GraphDriver").object("Data").string("UpperDir").stream(),
                        found.objects("Mounts").stream()
                                .filter(mount -> mount.flag("RW"))
                                .map(mount -> mount.text("Source")))
                .map(Path::of)
                .toList();
        long pid = found.object("State")
                .integer("Pid")
                .filter(id -> id > 0)
                .orElseThrow(() -> new IOException("the container has ended"));
        return new DiskWatch.Target(folders, pid, Optional.empty());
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
        new Containers(engine).stop(container);
    }
}
