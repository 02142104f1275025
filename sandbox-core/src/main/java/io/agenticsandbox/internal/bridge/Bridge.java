package io.agenticsandbox.internal.bridge;

import io.agenticsandbox.internal.net.Duplex;
import java.io.IOException;
import java.util.Map;

/** One such service. It serves all sandboxes of a server, from many virtual threads. */
public interface Bridge {
    /** What a sandbox must hold to use it. The gateway checks that. */
    String capability();

    /** Where it listens on each sandbox's 127.0.0.1. */
    int port();

    /** Variables that point the usual clients at it. They hold no secret. */
    Map<String, String> environment();

    /** Serves one connection of a hostile client. The gateway closes the stream afterwards, and on any failure. */
    void serve(Duplex client, Visitor visitor) throws IOException, InterruptedException;
}
