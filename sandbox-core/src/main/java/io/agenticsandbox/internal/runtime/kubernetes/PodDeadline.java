package io.agenticsandbox.internal.runtime.kubernetes;

import java.time.Duration;
import java.util.Collections;
import java.util.List;

/**
 * The time at which the kubelet ends a Pod that no server has ended. A deadline can only be shortened, so a new Pod's
 * deadline includes its wait in the pool, and is shortened when the Pod is claimed.
 *
 * @param lifetime after which its server stops a machine
 */
record PodDeadline(Duration lifetime) {
    /** For starting a Pod, and for saving its files. */
    private static final Duration MARGIN = Duration.ofMinutes(10);

    Duration maxWait() {
        return Collections.max(List.of(lifetime, MARGIN));
    }

    long unclaimedSeconds() {
        return claimedSeconds(maxWait().plus(MARGIN));
    }

    long claimedSeconds(Duration age) {
        return age.plus(lifetime)
                        .plus(Collections.min(List.of(lifetime, MARGIN)))
                        .toSeconds()
                + 1;
    }
}
