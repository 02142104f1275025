package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.internal.agent.Agent;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Pings each running machine, and replaces one that is dead. */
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
            // Under the machine lock, so that a machine which is being stopped or saved is not taken for dead.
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

    /** An agent that does not answer in time loses its channel. */
    private static void ping(SandboxController sandbox) throws InterruptedException {
        Optional<RunningMachine> running = sandbox.machine.running();
        try {
            if (running.isPresent()) {
                running.get().agent().call(Agent.request("ping"));
            }
        } catch (SandboxException lost) {
            // The closed channel shows it.
        }
    }
}
