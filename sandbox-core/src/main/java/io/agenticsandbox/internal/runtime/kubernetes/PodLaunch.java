package io.agenticsandbox.internal.runtime.kubernetes;

import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Channel;
import io.agenticsandbox.internal.agent.channel.ChannelClosedException;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;

/** Starts an agent in a Pod of one configuration, or attaches to the agent that already runs there. */
record PodLaunch(RuntimeContext context, Cluster cluster, SandboxPod spec, PodContents contents) {
    private static final Duration AGENT_DEADLINE = Duration.ofSeconds(30);

    /** Starts the agent. If the channel shows that the Pod has ended, passes the reason to the listener. */
    Agent startAgent(Pod pod, Optional<Path> files, boolean isEmpty, Consumer<String> onEnd)
            throws IOException, InterruptedException {
        Sidecar sidecar = sidecarOf(pod);
        MachineConfig config = spec.config();
        if (files.isPresent()) {
            sidecar.unpack(files.get(), SandboxPod.DISK_IN_SIDECAR);
        }
        contents.copyData(config, sidecar);
        contents.checkNetworkOnce(sidecar);
        return new AgentLaunch(config, contents.image(config, sidecar))
                .withUsers(spec.rootRefusal())
                .withChangesSince(Optional.empty())
                .withOtherPython(spec.images().sidecar())
                .withWatchedDisk(spec.dataTargets(), isEmpty && !spec.images().isForeign())
                .inPod(Labels.read(pod, Labels.ATTACH_KEY))
                .asUnused(isEmpty, context.preloadFor(config))
                .connect(sidecar.connect(AGENT_DEADLINE, onEnd), new OutputTail(0));
    }

    Optional<Agent> attachAgent(Pod pod, Consumer<String> onEnd) throws IOException, InterruptedException {
        Connection connection = sidecarOf(pod).connect(Duration.ZERO, onEnd);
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

    private Sidecar sidecarOf(Pod pod) {
        return new Sidecar(new Pods(cluster), pod.getMetadata().getName());
    }
}
