package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.internal.bridge.s3.S3Bridge;

import io.agenticsandbox.Integration;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.bridge.Bridge;
import io.agenticsandbox.internal.net.Upstreams;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

/** The bridges for the operator's integrations. */
final class Bridges {
    private Bridges() {}

    static List<Bridge> of(List<Integration> integrations, Upstreams upstreams) {
        List<Bridge> bridges = new ArrayList<>();
        integrations.stream().collect(Collectors.groupingBy(Integration::type)).forEach((type, ofType) -> bridges.add(bridge(type, ofType, upstreams)));
        return bridges;
    }

    private static Bridge bridge(Integration.Type type, List<Integration> integrations, Upstreams upstreams) {
        if (type == Integration.Type.GIT) {
            throw new SandboxException(UNSUPPORTED, "There is no git bridge."); // Replace with: return new GitBridge(integrations, upstreams);
        }

        if (type == Integration.Type.S3) {
            return new S3Bridge(integrations, upstreams);
        }

        // What is left is NATS.
        throw new SandboxException(UNSUPPORTED, "There is no nats bridge."); // Replace with: return new NatsBridge(integrations, upstreams);
    }
}
