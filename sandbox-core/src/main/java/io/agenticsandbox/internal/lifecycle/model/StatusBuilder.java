package io.agenticsandbox.internal.lifecycle.model;

import io.agenticsandbox.Lease;
import io.agenticsandbox.SandboxInfo.State;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A mutable copy of a status, from which a transition builds the next one. */
final class StatusBuilder {
    long version;
    Phase phase;
    State state;
    Instant stateSince;

    @Nullable
    String error;

    Map<String, String> labels;

    @Nullable
    Long timeoutMs;

    @Nullable
    Long idleTimeoutMs;

    @Nullable
    Lease lease;

    @Nullable
    String storage;

    @Nullable
    Instant machineStart;

    @Nullable
    Instant timeoutStart;

    SandboxStatus.@Nullable Suspension suspension;
    List<SandboxStatus.CheckpointRef> checkpoints;

    @Nullable
    String baseline;

    List<SandboxStatus.ExposedPort> ports;
    SandboxStatus.@Nullable Size size;

    StatusBuilder(SandboxStatus status) {
        version = status.version();
        phase = status.phase();
        state = status.state();
        stateSince = status.stateSince();
        error = status.error();
        labels = status.labels();
        timeoutMs = status.timeoutMs();
        idleTimeoutMs = status.idleTimeoutMs();
        lease = status.lease();
        storage = status.storage();
        machineStart = status.machineStart();
        timeoutStart = status.timeoutStart();
        suspension = status.suspension();
        checkpoints = status.checkpoints();
        baseline = status.baseline();
        ports = status.ports();
        size = status.size();
    }

    /** Also ends the current phase, and clears what belonged to the last state. */
    void enter(State next, Instant now) {
        phase = Phase.IDLE;
        state = next;
        stateSince = now;
        error = null;
        timeoutStart = null;
    }

    SandboxStatus build() {
        return new SandboxStatus(
                version,
                phase,
                state,
                stateSince,
                error,
                labels,
                timeoutMs,
                idleTimeoutMs,
                lease,
                storage,
                machineStart,
                timeoutStart,
                suspension,
                checkpoints,
                baseline,
                ports,
                size);
    }
}
