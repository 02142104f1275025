package io.agenticsandbox.internal.runtime.kubernetes;

import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Channel;
import io.agenticsandbox.internal.agent.channel.ChannelClosedException;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.internal.os.OutputTail;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;

/** Brings an agent into a Pod of one shape, or finds the one that is there. */
record PodLaunch(RuntimeContext context, Cluster cluster, SandboxPod spec, PodContents contents) {
    private static final Duration AGENT_DEADLINE = Duration.ofSeconds(30);

    /** The listener hears why the Pod has ended, if its channel shows that it has. */
    Agent startAgent(Pod pod, Optional<Path> files, boolean isEmpty, Consumer<String> onEnd)
            throws IOException, InterruptedException {
        Door door = doorOf(pod);
        Shape shape = spec.shape();
        if (files.isPresent()) {
            door.unpack(files.get(), SandboxPod.DISK_IN_DOOR);
        }
        contents.copyData(shape, door);
        contents.checkNetworkOnce(door);
        return new AgentLaunch(shape, contents.image(shape.image(), door))
                .withWatchedDisk(spec.dataTargets(), isEmpty)
                .inPod(Labels.read(pod, Labels.ATTACH_KEY))
                .asUnused(isEmpty, context.preloadFor(shape))
                .connect(door.connect(AGENT_DEADLINE, onEnd), new OutputTail(0));
    }

    Optional<Agent> attachAgent(Pod pod, Consumer<String> onEnd) throws IOException, InterruptedException {
        Connection connection = doorOf(pod).connect(Duration.ZERO, onEnd);
        try {
            byte[] greeting = Channel.attachGreeting(Labels.read(pod, Labels.ATTACH_KEY));
            return Optional.of(new Agent(Channel.open(connection, greeting, AGENT_DEADLINE), 1));
        } catch (ChannelClosedException e) {
            if (connection.closer() instanceof Exec exec && exec.wasCutOff()) {
                throw new IOException(e.getMessage() + ".", e);
            }
            return Optional.empty();
        }
    }

    private Door doorOf(Pod pod) {
        return new Door(new Pods(cluster), pod.getMetadata().getName());
    }
}
