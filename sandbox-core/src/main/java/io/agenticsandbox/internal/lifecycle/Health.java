package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.internal.agent.Agent;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Asks each machine now and then whether it lives, and replaces one that does not. */
final class Health {
    private final SandboxService service;
    private final Set<SandboxRecord> beingChecked = ConcurrentHashMap.newKeySet();

    Health(SandboxService service) {
        this.service = service;
    }

    void checkEvery(Duration interval) throws InterruptedException {
        while (true) {
            Thread.sleep(interval);
            for (SandboxRecord record : service.registry.all()) {
                if (record.state == SandboxInfo.State.RUNNING && !record.ephemeral && beingChecked.add(record)) {
                    Thread.startVirtualThread(() -> check(record));
                }
            }
        }
    }

    private void check(SandboxRecord record) {
        try {
            ping(record);
            // Under the lock, so that a machine which is being stopped or saved is not taken for dead.
            Launches.persist(
                    service,
                    record,
                    () -> record.instance.runningWhenSettled().isEmpty()
                            && (record.state == SandboxInfo.State.RUNNING || record.state == SandboxInfo.State.FAILED));
        } catch (InterruptedException nobodyDoes) {
            Thread.currentThread().interrupt();
        } finally {
            beingChecked.remove(record);
        }
    }

    /** An agent that does not answer in time loses its channel. */
    private static void ping(SandboxRecord record) throws InterruptedException {
        Optional<Instance.Running> running = record.instance.running();
        try {
            if (running.isPresent()) {
                running.get().agent().call(Agent.request("ping"));
            }
        } catch (SandboxException lost) {
            // The closed channel says it.
        }
    }
}
