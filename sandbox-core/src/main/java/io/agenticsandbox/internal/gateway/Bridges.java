package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.Integration;
import io.agenticsandbox.internal.gateway.bridge.Bridge;
import io.agenticsandbox.internal.gateway.bridge.git.GitBridge;
import io.agenticsandbox.internal.gateway.bridge.nats.NatsBridge;
import io.agenticsandbox.internal.gateway.bridge.s3.S3Bridge;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The bridges for a list of integrations, by port. */
final class Bridges {
    private Bridges() {}

    static Map<Integer, Bridge> of(List<Integration> integrations, Upstreams upstreams) {
        List<Bridge> bridges = new ArrayList<>();
        integrations.stream()
                .collect(Collectors.groupingBy(Integration::type))
                .forEach((type, ofType) -> bridges.add(
                        switch (type) {
                            case GIT -> new GitBridge(ofType, upstreams);
                            case S3 -> new S3Bridge(ofType, upstreams);
                            case NATS -> new NatsBridge(ofType, upstreams);
                        }));
        return bridges.stream().collect(Collectors.toMap(Bridge::port, bridge -> bridge));
    }
}
