package io.agenticsandbox.internal.lifecycle.model;

import io.agenticsandbox.SandboxInfo.State;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Something that is asked of a sandbox, or that has happened to it. Each reason completes "The sandbox …". */
public sealed interface LifecycleEvent {
    record Create() implements LifecycleEvent {}

    /** A new server took it over. Only some runtimes' machines go on running without a server. */
    record Recovered(boolean machineMayRun) implements LifecycleEvent {}

    record Start(boolean fromSavedState) implements LifecycleEvent {}

    /** A machine that was running already keeps its start time. Without a baseline, the sandbox keeps its own. */
    record MachineReady(String disk, @Nullable String baseline, boolean wasRunning, Duration took)
            implements LifecycleEvent {}

    record StartFailed(String error) implements LifecycleEvent {}

    /** The start ended without changing the state. The error is set if the store refused {@link StartFailed}. */
    record StartCancelled(@Nullable String error) implements LifecycleEvent {}

    /** A restore or an adoption has started a machine on a new disk. */
    record DiskReplaced(String disk, @Nullable String baseline) implements LifecycleEvent {}

    record Stop(Actor actor) implements LifecycleEvent {}

    /** The machine's files are safe. The state is stopped or suspended. A stop when idle has a suspension too. */
    record MachineSaved(String reason, SandboxStatus.@Nullable Suspension suspension, State state)
            implements LifecycleEvent {}

    record StopFailed() implements LifecycleEvent {}

    /** A null leaves that setting as it is. */
    record Update(
            Actor actor,
            @Nullable Map<String, String> labels,
            @Nullable Duration timeout,
            @Nullable Duration idleTimeout)
            implements LifecycleEvent {}

    /** Renewing a lease keeps its token. */
    record TakeLease(Actor actor, String newToken, Duration time) implements LifecycleEvent {}

    record EndLease(Actor actor) implements LifecycleEvent {}

    record SaveCheckpoint(String name, SandboxStatus.StateRef state, boolean replaces) implements LifecycleEvent {}

    record DeleteCheckpoint(String name) implements LifecycleEvent {}

    record BaselineChanged(String baseline) implements LifecycleEvent {}

    record PortsChanged(List<SandboxStatus.ExposedPort> ports) implements LifecycleEvent {}

    record Resize(Actor actor, SandboxStatus.Size size) implements LifecycleEvent {}

    record Delete(Actor actor, String reason) implements LifecycleEvent {}
}
