package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.Quantities;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.Optional;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ends or stops sandboxes that have been idle, or have run, for too long. The registry's lock guards the timers. */
final class Deadlines {
    static final Duration UNCLAIMED_LIFETIME = Duration.ofMinutes(10);

    static final Duration RETRY_PAUSE = Duration.ofSeconds(1);

    private static final Logger LOG = LoggerFactory.getLogger(Deadlines.class);

    private final SandboxService service;
    private final Settings settings;
    private final Timers idle = new Timers(this::onIdle);
    private final Timers lifetimes = new Timers(this::onLifetimeOver);

    Deadlines(SandboxService service) {
        this.service = service;
        this.settings = service.settings;
    }

    /** A machine that went on without its server has used some of its lifetime. */
    void machineStarted(SandboxRecord record, Instant start) {
        service.registry.change(() -> {
            record.machineSince =
                    System.nanoTime() - Duration.between(start, Instant.now()).toNanos();
            restartTimeout(record);
        });
    }

    /** Needs the registry's lock, as do the next two. */
    void restartTimeout(SandboxRecord record) {
        record.timeoutSince = System.nanoTime();
        if (record.holdsSlot && record.ending == null) {
            Stream.concat(
                            ownTimeLeft(record).stream(),
                            settings
                                    .maxLifetime()
                                    .map(most -> most.minusNanos(System.nanoTime() - record.machineSince))
                                    .stream())
                    .min(Comparator.naturalOrder())
                    .ifPresent(time -> lifetimes.arm(record, time));
        }
    }

    void watchIdle(SandboxRecord record) {
        if (record.familyUsers == 0 && record.ending == null) {
            allowedIdleTime(record)
                    .ifPresent(time -> idle.arm(record, time.minusNanos(System.nanoTime() - record.idleSince)));
        }
    }

    void cancel(SandboxRecord record) {
        idle.cancel(record);
        lifetimes.cancel(record);
    }

    private static Optional<Duration> ownTimeLeft(SandboxRecord record) {
        return Optional.ofNullable(record.timeout)
                .map(time -> time.minusNanos(System.nanoTime() - record.timeoutSince));
    }

    private Optional<Duration> allowedIdleTime(SandboxRecord record) {
        if (record.unclaimed) {
            return Optional.of(settings.idleTimeout()
                    .filter(time -> time.compareTo(UNCLAIMED_LIFETIME) < 0)
                    .orElse(UNCLAIMED_LIFETIME));
        }
        if (!record.holdsSlot && (isKeptWhenIdle(record) || record.durable)) {
            return settings.retain().filter(time -> !isPreserved(record));
        }
        return Optional.ofNullable(record.idleTimeout).or(settings::idleTimeout);
    }

    private boolean isKeptWhenIdle(SandboxRecord record) {
        return isPreserved(record) || (settings.retain().isPresent() && record.name != null);
    }

    /** Its end would be that of its descendants too. */
    private static boolean isPreserved(SandboxRecord record) {
        return record.durable && record.tree().anyMatch(member -> member.preserve);
    }

    /** Timers are not cancelled when a call begins, so one may fire early; the release then sets it again. */
    private void onIdle(SandboxRecord record) {
        boolean stopping = service.registry.locked(() -> {
            Optional<Duration> allowed = allowedIdleTime(record);
            if (record.familyUsers > 0 || record.ending != null || allowed.isEmpty()) {
                return false;
            }
            if (System.nanoTime() - record.idleSince < allowed.get().toNanos()) {
                watchIdle(record);
            } else if (!isKeptWhenIdle(record) || !record.holdsSlot) {
                delete(record, "expired after " + Quantities.formatDuration(allowed.get()) + " without a call", idle);
            } else if (record.instance.lock.tryLock()) {
                return true;
            } else {
                idle.arm(record, RETRY_PAUSE);
            }
            return false;
        });
        if (stopping) {
            try {
                service.stop(record, "was stopped when idle");
            } finally {
                record.instance.lock.unlock();
            }
        }
    }

    /** A full disk can refuse a deletion, and nobody is there to ask again. */
    private void delete(SandboxRecord record, String ending, Timers timers) {
        try {
            service.registry.delete(record, ending);
        } catch (SandboxException e) {
            LOG.warn("{} {}, and cannot be deleted yet: {}", record.id, ending, e.getMessage());
            service.registry.change(() -> timers.arm(record, RETRY_PAUSE));
        }
    }

    /** No descendant's machine runs on beyond it. */
    private void onLifetimeOver(SandboxRecord head) {
        boolean isOwn = service.registry.locked(
                () -> ownTimeLeft(head).filter(left -> left.toSeconds() < 1).isPresent());
        if (isOwn && !service.registry.locked(() -> isPreserved(head))) {
            delete(head, "reached its timeout", lifetimes);
        } else {
            service.stopTree(head, isOwn ? "reached its timeout" : "reached its --max-lifetime");
        }
    }
}
