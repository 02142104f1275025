package io.agenticsandbox.internal.lifecycle.model;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonIgnore;
import io.agenticsandbox.Lease;
import io.agenticsandbox.SandboxInfo.State;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that changes about a sandbox. Immutable: only {@link Transitions} makes a new one. The components' names are part
 * of the stored format.
 *
 * @param version rises with each stored change, and is 0 until the first
 * @param phase the only component that is not stored
 * @param error why its last start failed
 * @param storage the name of its disk, which it gets at its first start
 * @param machineStart when its machine started, if it has one or an earlier server left one running
 * @param timeoutStart when its timeout began to count
 * @param baseline the id of the baseline of its copy of the user's project
 * @param size set once it has been resized, and then replaces the size in its spec
 */
public record SandboxStatus(
        long version,
        @JsonIgnore Phase phase,
        State state,
        Instant stateSince,
        @Nullable String error,
        Map<String, String> labels,
        @Nullable Long timeoutMs,
        @Nullable Long idleTimeoutMs,
        @Nullable Lease lease,
        @Nullable String storage,
        @Nullable Instant machineStart,
        @Nullable Instant timeoutStart,
        @Nullable Suspension suspension,
        List<CheckpointRef> checkpoints,
        @Nullable String baseline,
        List<ExposedPort> ports,
        @Nullable Size size) {
    /** A port inside, the host's port that leads to it, and the key in its URL. */
    public record ExposedPort(int port, int hostPort, String key) {}

    public record Size(int vcpu, long memory, long disk) {}

    /** Where a saved state's files are, and what it lacks. */
    public record StateRef(
            String storage,
            boolean snapshot,
            List<String> losses,
            @Nullable String baseline) {}

    public record CheckpointRef(String name, Instant createdAt, StateRef state) {}

    /** What a suspended sandbox wakes with: a snapshot, or else perhaps a file of variables on its disk. */
    public record Suspension(@Nullable StateRef snapshot, boolean variables, List<String> losses) {}

    public SandboxStatus {
        phase = requireNonNullElse(phase, Phase.IDLE);
        ports = requireNonNullElse(ports, List.of());
    }

    /** The status before the event {@link LifecycleEvent.Create}. */
    public static SandboxStatus initial(
            Instant now, Map<String, String> labels, @Nullable Duration timeout, @Nullable Duration idleTimeout) {
        return new SandboxStatus(
                0,
                Phase.IDLE,
                State.CREATING,
                now,
                null,
                Map.copyOf(labels),
                timeout == null ? null : timeout.toMillis(),
                idleTimeout == null ? null : idleTimeout.toMillis(),
                null,
                null,
                null,
                null,
                null,
                List.of(),
                null,
                List.of(),
                null);
    }

    /** This status as the store holds it. */
    public SandboxStatus stored() {
        StatusBuilder copy = new StatusBuilder(this);
        copy.phase = Phase.IDLE;
        return copy.build();
    }

    public Optional<Duration> timeout() {
        return Optional.ofNullable(timeoutMs).map(Duration::ofMillis);
    }

    public Optional<Duration> idleTimeout() {
        return Optional.ofNullable(idleTimeoutMs).map(Duration::ofMillis);
    }

    /** When its own timeout ends. Empty unless it runs. */
    public Optional<Instant> timeoutEnd() {
        return timeoutStart == null ? Optional.empty() : timeout().map(timeoutStart::plus);
    }

    public Optional<Lease> activeLease(Instant now) {
        return Optional.ofNullable(lease).filter(held -> held.expiresAt().isAfter(now));
    }

    public boolean hasStarted() {
        return storage != null;
    }

    /** Why it was deleted, completing "The sandbox …". Empty while it exists. */
    public Optional<String> deletionReason() {
        return phase instanceof Phase.Deleting deleting ? Optional.of(deleting.reason()) : Optional.empty();
    }

    public Optional<CheckpointRef> checkpoint(String name) {
        return checkpoints.stream().filter(one -> one.name().equals(name)).findFirst();
    }

    /** Its checkpoints' states, and its snapshot if it is suspended with one. */
    public List<StateRef> savedStates() {
        List<StateRef> states = new ArrayList<>();
        for (CheckpointRef checkpoint : checkpoints) {
            states.add(checkpoint.state());
        }
        if (suspension != null && suspension.snapshot() != null) {
            states.add(suspension.snapshot());
        }
        return states;
    }

    /** The names of all that it has in the state folder. */
    public List<String> storageNames() {
        return Stream.concat(Stream.ofNullable(storage), savedStates().stream().map(StateRef::storage))
                .toList();
    }

    public Set<String> baselineIds() {
        Set<String> ids = new HashSet<>();
        if (baseline != null) {
            ids.add(baseline);
        }
        for (StateRef state : savedStates()) {
            if (state.baseline() != null) {
                ids.add(state.baseline());
            }
        }
        return ids;
    }
}
