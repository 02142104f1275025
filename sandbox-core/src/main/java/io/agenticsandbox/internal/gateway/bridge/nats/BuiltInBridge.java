package io.agenticsandbox.internal.gateway.bridge.nats;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.gateway.bridge.Bridge;
import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.policy.Rights;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The same server as {@link NatsBridge}, with no NATS behind it. Every server has one, so it loads the rest on first use. */
public final class BuiltInBridge implements Bridge {
    private @Nullable Broker broker;

    @Override
    public String capability() {
        return Rights.MESSAGING;
    }

    @Override
    public int port() {
        return GuestLayout.MESSAGING_PORT;
    }

    @Override
    public void serve(Duplex client, BridgeClient bridgeClient) throws IOException {
        new GuestSession(client, bridgeClient, broker()).serve();
    }

    private synchronized Broker broker() {
        if (broker == null) {
            broker = LocalBroker.withUsualBounds();
        }
        return broker;
    }
}
