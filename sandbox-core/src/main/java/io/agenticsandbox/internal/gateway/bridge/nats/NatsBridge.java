package io.agenticsandbox.internal.gateway.bridge.nats;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.Integration;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.gateway.bridge.Bridge;
import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.internal.policy.Rights;
import java.io.IOException;
import java.util.List;

/** A NATS server on each sandbox's loopback, on which a family hears only itself. */
public final class NatsBridge implements Bridge {
    private final Broker broker;

    public NatsBridge(List<Integration> integrations, Upstreams upstreams) {
        if (integrations.size() != 1) {
            throw new SandboxException(
                    INVALID_ARGUMENT, "There are " + integrations.size() + " nats integrations. Give exactly one.");
        }
        this.broker = new UpstreamBroker(integrations.getFirst(), upstreams);
    }

    @Override
    public String capability() {
        return Integration.Type.NATS.label();
    }

    @Override
    public int port() {
        return GuestLayout.MESSAGING_PORT;
    }

    @Override
    public List<String> requiredCapabilities() {
        return List.of(Rights.MESSAGING, capability());
    }

    @Override
    public void serve(Duplex client, BridgeClient bridgeClient) throws IOException {
        new GuestSession(client, bridgeClient, broker).serve();
    }
}
