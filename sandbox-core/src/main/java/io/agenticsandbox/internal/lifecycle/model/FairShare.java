package io.agenticsandbox.internal.lifecycle.model;

import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * Picks the machines that may be stopped when every slot is taken. Each tenant's share is the slots divided by the tenants
 * that have or want one. A tenant may use more while nobody else needs them.
 *
 * @param slotsByTenant how many each of those tenants has
 */
public record FairShare(int slots, Map<String, Integer> slotsByTenant) {
    /** After this, an idle machine is no longer protected by its tenant's share. */
    public static final Duration MAX_PROTECTED_IDLE_TIME = Duration.ofMinutes(5);

    /** In the order in which machines are stopped. */
    public enum Load {
        IDLE,
        BACKGROUND,
        IN_CALL
    }

    public record Candidate<T>(
            T sandbox, String tenant, Load load, Duration idleTime, boolean isUnclaimed, boolean isLeased) {}

    /**
     * Those that this tenant may stop, best first.
     *
     * @param hasWaitedLong only then is a running call ended
     */
    public <T> List<T> victims(String tenant, List<Candidate<T>> candidates, boolean hasWaitedLong) {
        return candidates.stream()
                .filter(one -> mayStop(tenant, one, hasWaitedLong))
                .sorted(Comparator.<Candidate<T>, Load>comparing(Candidate::load)
                        .thenComparing(Candidate::isLeased)
                        .thenComparing(one -> !one.isUnclaimed())
                        .thenComparing(one -> held(one.tenant()) <= share())
                        .thenComparing(Candidate::idleTime, Comparator.reverseOrder()))
                .map(Candidate::sandbox)
                .toList();
    }

    private boolean mayStop(String tenant, Candidate<?> other, boolean hasWaitedLong) {
        int own = held(tenant);
        int theirs = held(other.tenant());
        if (other.load() == Load.IDLE) {
            return other.tenant().equals(tenant)
                    || own < share()
                    || theirs > share()
                    || other.isUnclaimed()
                    || other.idleTime().compareTo(MAX_PROTECTED_IDLE_TIME) >= 0;
        }
        // With a difference of one, the two tenants would only swap places.
        return own < share()
                && theirs > share()
                && theirs > own + 1
                && (other.load() == Load.BACKGROUND || hasWaitedLong);
    }

    private int share() {
        return Math.max(1, slots / Math.max(1, slotsByTenant.size()));
    }

    private int held(String tenant) {
        return slotsByTenant.getOrDefault(tenant, 0);
    }
}
