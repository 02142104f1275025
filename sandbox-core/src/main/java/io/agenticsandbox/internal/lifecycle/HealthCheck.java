package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.internal.agent.Agent;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Pings each running machine, and replaces dead machines. */
public final class HealthCheck {
    private final Registry registry;
    private final BackgroundStarter background;
    private final Set<SandboxController> beingChecked = ConcurrentHashMap.newKeySet();

    HealthCheck(Registry registry, BackgroundStarter background) {
        this.registry = registry;
        this.background = background;
    }

    /** Returns at once. Each machine is checked on a thread of its own. */
    public void checkAll() {
        registry.all()
                .filter(sandbox -> sandbox.status().state() == State.RUNNING
                        && !sandbox.spec().ephemeral())
                .filter(beingChecked::add)
                .forEach(sandbox -> Thread.startVirtualThread(() -> check(sandbox)));
    }

    private void check(SandboxController sandbox) {
        try {
            ping(sandbox);
            // Checks under the machine lock, so that a machine being stopped or saved is not mistaken for dead.
            background.start(
                    sandbox,
                    () -> sandbox.machine.runningWhenSettled().isEmpty()
                            && (sandbox.status().state() == State.RUNNING
                                    || sandbox.status().state() == State.FAILED));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            beingChecked.remove(sandbox);
        }
    }

    /** Pings the agent. If the agent does not answer in time, its channel is closed. */
    private static void ping(SandboxController sandbox) throws InterruptedException {
        Optional<RunningMachine> running = sandbox.machine.running();
        try {
            if (running.isPresent()) {
                running.get().agent().call(Agent.request("ping"));
            }
        } catch (SandboxException lost) {
            // The caller detects the failure from the closed channel.
        }
    }
}
