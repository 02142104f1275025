package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Runs;
import io.agenticsandbox.internal.runtime.Machine;

/** A machine, and the calls that share it. */
public record RunningMachine(Machine machine, Runs runs) {
    public Agent agent() {
        return machine.agent();
    }
}
