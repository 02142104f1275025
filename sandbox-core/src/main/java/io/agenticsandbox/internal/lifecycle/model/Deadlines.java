package io.agenticsandbox.internal.lifecycle.model;

import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.Quantities;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** Computes when a sandbox is next stopped or deleted by the server. docs/service.md shows the rules as a table. */
public record Deadlines(Settings settings) {
    public static final Duration UNCLAIMED_LIFETIME = Duration.ofMinutes(10);

    /** How often, at most, a sandbox in use is checked for having become idle. */
    private static final Duration MIN_IDLE_RECHECK = Duration.ofMillis(250);

    public enum Action {
        /** The sandbox is in use, so its idle time has not begun. */
        RECHECK,
        /** It is idle. Python's variables are kept. */
        STOP,
        /** No descendant's machine may run on beyond it. */
        STOP_TREE,
        DELETE
    }

    /** The reason completes "The sandbox …". */
    public record Deadline(Instant time, Action action, String reason) {}

    /**
     * How a sandbox and its descendants are used.
     *
     * @param isHeld a caller or a background process holds the sandbox itself
     * @param isTreeHeld the same, for it or a descendant
     * @param isUnclaimed its session has ended, and it waits for a call that passes its id
     * @param isTreePreserved it or a descendant is preserved, and deleting it would delete that one
     * @param leaseEnd when the last lease on it or a descendant ends
     */
    public record Use(
            boolean isHeld,
            boolean isTreeHeld,
            Instant idleSince,
            boolean isUnclaimed,
            boolean isTreePreserved,
            Instant leaseEnd) {}

    public Optional<Deadline> next(SandboxSpec spec, SandboxStatus status, Use use, Instant now) {
        if (status.deletionReason().isPresent()) {
            return Optional.empty();
        }
        if (!use.isHeld() && endsWithItsLastHolder(spec, status)) {
            return Optional.of(new Deadline(now, Action.DELETE, lastHolderReason(spec)));
        }
        return earlier(earlier(timeout(status, use), maxLifetime(status)), idle(spec, status, use, now));
    }

    /** A launched sandbox that never started stays, to show why it failed. */
    public static boolean endsWithItsLastHolder(SandboxSpec spec, SandboxStatus status) {
        return spec.ephemeral() || (!status.hasStarted() && !spec.launched());
    }

    public static String lastHolderReason(SandboxSpec spec) {
        return spec.ephemeral() ? "was ephemeral and has ended" : "could not be started";
    }

    private static Optional<Deadline> timeout(SandboxStatus status, Use use) {
        Action action = use.isTreePreserved() ? Action.STOP_TREE : Action.DELETE;
        return status.timeoutEnd().map(end -> new Deadline(end, action, "reached its timeout"));
    }

    private Optional<Deadline> maxLifetime(SandboxStatus status) {
        Instant start = status.machineStart();
        if (start == null || status.state() != State.RUNNING) {
            return Optional.empty();
        }
        return settings.maxLifetime()
                .map(time -> new Deadline(start.plus(time), Action.STOP_TREE, "reached its --max-lifetime"));
    }

    private Optional<Deadline> idle(SandboxSpec spec, SandboxStatus status, Use use, Instant now) {
        boolean isRunning = status.state() == State.RUNNING;
        boolean keepsFiles = use.isTreePreserved() || (settings.retain().isPresent() && spec.name() != null);
        Optional<Duration> allowed;
        if (use.isUnclaimed()) {
            allowed = Optional.of(settings.idleTimeout()
                    .filter(time -> time.compareTo(UNCLAIMED_LIFETIME) < 0)
                    .orElse(UNCLAIMED_LIFETIME));
        } else if (!isRunning && (keepsFiles || spec.durable())) {
            allowed = use.isTreePreserved() ? Optional.empty() : settings.retain();
        } else {
            allowed = status.idleTimeout().or(settings::idleTimeout);
        }
        if (allowed.isEmpty()) {
            return Optional.empty();
        }
        Duration time = allowed.get();
        if (use.isTreeHeld()) {
            Duration pause = time.compareTo(MIN_IDLE_RECHECK) < 0 ? MIN_IDLE_RECHECK : time;
            return Optional.of(new Deadline(now.plus(pause), Action.RECHECK, ""));
        }
        Instant end = Collections.max(List.of(use.idleSince().plus(time), use.leaseEnd()));
        return Optional.of(
                isRunning && keepsFiles
                        ? new Deadline(end, Action.STOP, "was stopped when idle")
                        : new Deadline(
                                end,
                                Action.DELETE,
                                "expired after " + Quantities.formatDuration(time) + " without a call"));
    }

    /** The first wins a tie. */
    private static Optional<Deadline> earlier(Optional<Deadline> first, Optional<Deadline> second) {
        return first.isEmpty()
                        || (second.isPresent()
                                && second.get().time().isBefore(first.get().time()))
                ? second
                : first;
    }
}
