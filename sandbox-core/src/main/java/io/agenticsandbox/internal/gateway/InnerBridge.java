package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.InnerService;
import io.agenticsandbox.internal.gateway.bridge.Bridge;
import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import java.io.IOException;
import java.util.Map;

/**
 * The server's own API, for agents that run inside sandboxes. The channel identifies the caller, so no token is
 * needed.
 */
record InnerBridge(InnerService service) implements Bridge {
    static final int PORT = AgentLaunch.API_PORT;

    @Override
    public String capability() {
        return Rights.SPAWN_CHILDREN;
    }

    @Override
    public int port() {
        return PORT;
    }

    /** Returns nothing: every machine starts with this bridge's variable, which saves a request at each hand-out. */
    @Override
    public Map<String, String> environment() {
        return Map.of();
    }

    @Override
    public void serve(Duplex client, BridgeClient bridgeClient) throws IOException, InterruptedException {
        service.serve(bridgeClient.sandboxId(), client.input(), client.output());
    }
}
