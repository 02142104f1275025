package io.agenticsandbox.internal.gateway.bridge;

import io.agenticsandbox.internal.os.net.Duplex;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** One such service. It serves all sandboxes of a server, from many virtual threads. */
public interface Bridge {
    /** The capability that stands for it. */
    String capability();

    /** All that a sandbox must hold to use it. The gateway checks that. */
    default List<String> requiredCapabilities() {
        return List.of(capability());
    }

    /** Where it listens on each sandbox's 127.0.0.1. */
    int port();

    /** Variables that point the usual clients at it. They hold no secret. Any at all cost each hand-out a call to the agent. */
    default Map<String, String> environment() {
        return Map.of();
    }

    /** Serves one connection of a hostile client. The gateway closes the stream afterwards, and on any failure. */
    void serve(Duplex client, BridgeClient bridgeClient) throws IOException, InterruptedException;
}
