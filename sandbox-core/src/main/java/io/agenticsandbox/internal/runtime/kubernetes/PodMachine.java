package io.agenticsandbox.internal.runtime.kubernetes;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.schema.JsonObject;
import io.fabric8.kubernetes.api.model.Pod;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A Pod and the channel to its agent. A claimed Pod may hold the only copy of its files, and a broken channel does not
 * mean that the Pod has ended, so the Pod is removed only after a flush. Otherwise its disk reattaches to the Pod, or
 * deletes it.
 */
final class PodMachine implements Machine {
    static final Duration MAX_SYSTEM_COPY_TIME = Duration.ofMinutes(10);

    private static final int UNPROCESSABLE = 422;

    private final PodDisk disk;
    private final Pods pods;
    private final Pod pod;
    private final String name;
    private final Agent agent;
    private final Past past;
    private final long startedAt;
    private final ReentrantLock family = new ReentrantLock();
    private final @Nullable Thread expiry;
    private volatile boolean isClaimed;
    private volatile boolean isFlushed;
    private boolean mayHaveChildren;
    private boolean isDestroyed;

    /** The start is a {@link System#nanoTime} value from before the Pod was made. */
    PodMachine(PodDisk disk, Pod pod, Agent agent, Past past, long startedAt) {
        this.disk = disk;
        this.pods = disk.pods();
        this.pod = pod;
        this.name = pod.getMetadata().getName();
        this.agent = agent;
        this.past = past;
        this.startedAt = startedAt;
        this.isClaimed = past.wasRunning();
        this.mayHaveChildren = past.wasRunning();
        Duration maxWait = disk.deadline().maxWait();
        this.expiry = isClaimed ? null : Thread.startVirtualThread(() -> expire(agent, maxWait));
    }

    @Override
    public Agent agent() {
        return agent;
    }

    @Override
    public Past past() {
        return past;
    }

    @Override
    public boolean outlastsServer() {
        return true;
    }

    @Override
    public void claim(String sandbox) throws IOException, InterruptedException {
        stopWaiting();
        if (!isClaimed) {
            long seconds = disk.deadline().claimedSeconds(Duration.ofNanos(System.nanoTime() - startedAt));
            try {
                pods.patch(
                        name,
                        List.of(
                                Pods.operation("test", Labels.pointer(Labels.SANDBOX), Labels.UNCLAIMED),
                                Pods.operation("replace", Labels.pointer(Labels.SANDBOX), sandbox),
                                Pods.operation(
                                        "replace",
                                        "/spec/activeDeadlineSeconds",
                                        Math.min(seconds, pod.getSpec().getActiveDeadlineSeconds()))));
            } catch (Cluster.Refusal refusal) {
                // The client sends a request again if its answer was lost.
                Pod now = refusal.status == UNPROCESSABLE ? pods.find(name) : null;
                if (now == null || !Labels.read(now, Labels.SANDBOX).equals(sandbox)) {
                    throw new IOException(
                            "its Pod " + name + " could not be claimed. " + refusal.getMessage(), refusal);
                }
            }
            isClaimed = true;
        }
        disk.dropArchive();
    }

    @Override
    public void own(Machine child) throws IOException, InterruptedException {
        family.lockInterruptibly();
        try {
            if (!isDestroyed && child instanceof PodMachine other) {
                mayHaveChildren = true;
                JsonObject reference = new JsonObject()
                        .put("apiVersion", "v1")
                        .put("kind", "Pod")
                        .put("name", name)
                        .put("uid", pod.getMetadata().getUid());
                pods.patch(
                        other.name,
                        List.of(
                                Pods.operation("add", Labels.pointer(Labels.PARENT_POD), name),
                                Pods.operation("add", "/metadata/ownerReferences", List.of(reference))));
            }
        } finally {
            family.unlock();
        }
    }

    @Override
    public Usage usage() throws InterruptedException {
        JsonObject measured = agent.call(Agent.request("measure"));
        return new Usage(
                Duration.ofNanos(measured.integer("cpu_ns").orElse(0L)),
                measured.integer("memory").orElse(0L));
    }

    @Override
    public void flush() throws IOException, InterruptedException {
        if (isClaimed) {
            try {
                agent.call(Agent.request("end_processes"));
                agent.call(
                        Agent.request("store_system").put("path", SandboxPod.SYSTEM_FILE),
                        MAX_SYSTEM_COPY_TIME,
                        null,
                        Agent.Receiver.NONE);
            } catch (SandboxException e) {
                // Even if the agent is lost, the sidecar can still read the files.
                if (agent.isAlive()) {
                    throw new IOException("its changes to the system could not be saved: " + e.getMessage(), e);
                }
            }
            disk.saveFilesOf(name);
            isFlushed = true;
        }
    }

    @Override
    public boolean survivesFlush() {
        return false;
    }

    @Override
    public void destroy() throws IOException, InterruptedException {
        stopWaiting();
        agent.disconnect("it was stopped");
        boolean hadChildren;
        family.lock();
        try {
            isDestroyed = true;
            hadChildren = mayHaveChildren;
        } finally {
            family.unlock();
        }
        if (isFlushed || !isClaimed) {
            if (hadChildren) {
                pods.disownChildrenOf(name);
            }
            pods.remove(name);
        }
    }

    private void stopWaiting() {
        if (expiry != null) {
            expiry.interrupt();
        }
    }

    /** Disconnects a Pod that has waited too long, so that the pool skips it. */
    private static void expire(Agent agent, Duration maxWait) {
        try {
            Thread.sleep(maxWait);
            agent.disconnect("its Pod has waited too long");
        } catch (InterruptedException claimed) {
            // The Pod was claimed, and has its whole lifetime left.
        }
    }
}
