package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.internal.lifecycle.model.Deadlines;
import java.time.Instant;
import java.time.InstantSource;
import org.jspecify.annotations.Nullable;

/** Counts the holds on one sandbox. A hold on a descendant also keeps its ancestors from being idle. */
final class Activity {
    private final @Nullable Activity parent;
    private final InstantSource clock;

    /** Shared by the whole family. */
    private final Object monitor;

    private int holds;
    private int treeHolds;
    private Instant idleSince;
    private boolean isUnclaimed;
    private boolean isBlocked;
    private boolean isBackdated;

    /** Whether one of the holds belongs to the watch on background processes. */
    private boolean isWatched;

    /** Whether a background process has started since the watch last checked. */
    private boolean hasNewProcess;

    Activity(@Nullable Activity parent, InstantSource clock) {
        this.parent = parent;
        this.clock = clock;
        this.monitor = parent == null ? new Object() : parent.monitor;
        this.idleSince = clock.instant();
    }

    /** Takes a hold. Returns false while the sandbox or an ancestor is about to be deleted. */
    boolean tryHold() {
        synchronized (monitor) {
            for (Activity member = this; member != null; member = member.parent) {
                if (member.isBlocked) {
                    return false;
                }
            }
            addHold();
            return true;
        }
    }

    /** Releases a hold, and returns true if it was the last hold on the sandbox itself. */
    boolean release() {
        Instant now = clock.instant();
        synchronized (monitor) {
            for (Activity member = this; member != null; member = member.parent) {
                member.treeHolds--;
                member.idleSince = now;
            }
            return --holds == 0;
        }
    }

    void setBlocked(boolean value) {
        synchronized (monitor) {
            isBlocked = value;
        }
    }

    void leaveUnclaimed() {
        synchronized (monitor) {
            isUnclaimed = true;
            idleSince = clock.instant();
        }
    }

    /** Sets the last use of a sandbox from an earlier server. Its ancestors count as used at that time too. */
    void backdate(Instant lastUse) {
        synchronized (monitor) {
            for (Activity member = this; member != null; member = member.parent) {
                if (!member.isBackdated || member.idleSince.isBefore(lastUse)) {
                    member.idleSince = lastUse;
                    member.isBackdated = true;
                }
            }
        }
    }

    /** Returns true if a watch must be started, and then takes a hold for it. */
    boolean beginWatch() {
        synchronized (monitor) {
            hasNewProcess = true;
            if (isWatched) {
                return false;
            }
            isWatched = true;
            addHold();
            return true;
        }
    }

    /** Returns false if the watch ends, and releases its hold atomically, so that the hold never counts as a call. */
    boolean continueWatch(boolean wasCutOff) {
        synchronized (monitor) {
            isWatched = hasNewProcess || wasCutOff;
            hasNewProcess = false;
            if (!isWatched) {
                release();
            }
            return isWatched;
        }
    }

    boolean isWatched() {
        synchronized (monitor) {
            return isWatched;
        }
    }

    boolean isHeld() {
        synchronized (monitor) {
            return holds > 0;
        }
    }

    /** Counts the callers' holds, excluding the hold for background processes. */
    int callers() {
        synchronized (monitor) {
            return holds - (isWatched ? 1 : 0);
        }
    }

    Deadlines.Use use(boolean isTreePreserved, Instant leaseEnd) {
        synchronized (monitor) {
            return new Deadlines.Use(holds > 0, treeHolds > 0, idleSince, isUnclaimed, isTreePreserved, leaseEnd);
        }
    }

    private void addHold() {
        holds++;
        for (Activity member = this; member != null; member = member.parent) {
            member.isUnclaimed = false;
            member.treeHolds++;
        }
    }
}
