package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.internal.agent.Agent;
import java.io.IOException;

/** A running kernel or container with an agent in it. */
public interface Machine {
    Agent agent();

    /** Returns when nothing of it runs any more. Safe to repeat. */
    void destroy() throws IOException, InterruptedException;
}
