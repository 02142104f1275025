package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import java.io.IOException;
import java.time.Duration;

/** The process on the host below which a sandbox runs. Closing the agent's connection ends the sandbox. */
interface SandboxProcess {
    Duration MAX_END_TIME = Duration.ofSeconds(5);

    long pid();

    Agent connect(AgentLaunch launch) throws IOException, InterruptedException;

    /** Returns when no process of the sandbox can write to its disk any more. */
    void awaitEnd() throws InterruptedException;
}
