package io.agenticsandbox.internal.sandbox;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.Quantities;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The sandboxes of a server: their names, families, leases and lifetimes.
 *
 * <p>One lock guards every record, and is never held while a machine starts or stops. That happens under the
 * instance's own lock, which may be held when this one is taken, and is only ever tried the other way round. A record
 * in use never expires and is never stopped to make room. A deleted record leaves the maps at once, and its machine
 * and disk go in the background.
 */
final class Registry {
    static final Duration UNCLAIMED_LIFETIME = Duration.ofMinutes(10);

    private static final int REMEMBERED_ENDINGS = 4096;

    /** A name within its namespace. The empty name is the namespace's default sandbox. */
    record Key(String namespace, String name) {}

    private final Settings settings;
    private final ReentrantLock lock = new ReentrantLock(true);
    private final Condition changed = lock.newCondition();
    private final Map<String, SandboxRecord> byId = new LinkedHashMap<>();
    private final Map<Key, SandboxRecord> byName = new HashMap<>();
    private final LinkedHashMap<Key, String> endings = new LinkedHashMap<>();
    // Never forgotten, unlike the endings, or a name would come back with all the rights.
    private final Set<Key> narrowedNames = new HashSet<>();
    private final Timers timers = new Timers(this::onIdle);
    private final Timers lifetimes = new Timers(this::onLifetimeOver);
    private int slotsTaken;
    private int teardowns;
    private boolean closed;

    Registry(Settings settings) {
        this.settings = settings;
    }

    /** Makes several steps one. */
    <T> T locked(Supplier<T> steps) {
        lock.lock();
        try {
            return steps.get();
        } finally {
            lock.unlock();
        }
    }

    private void change(Runnable steps) {
        lock.lock();
        try {
            steps.run();
            changed.signalAll();
        } finally {
            lock.unlock();
        }
    }

    /** Outside any namespace, every id is visible. */
    Optional<SandboxRecord> withId(String namespace, String id) {
        return locked(() -> Optional.ofNullable(byId.get(id))
                .filter(record -> namespace.isEmpty() || record.namespace.equals(namespace)));
    }

    List<SandboxRecord> all() {
        return locked(() -> List.copyOf(byId.values()));
    }

    /** Starts the clock of a new machine. */
    void machineStarted(SandboxRecord record) {
        settings.maxLifetime().ifPresent(time -> change(() -> lifetimes.arm(record, time)));
    }

    Optional<SandboxRecord> named(Key key) {
        return locked(() -> Optional.ofNullable(byName.get(key)));
    }

    /** What became of the sandbox that last had this name or id, completing "The sandbox …". */
    Optional<String> endingOf(Key key) {
        return locked(() -> Optional.ofNullable(endings.get(key)));
    }

    boolean heldNarrowedRights(Key key) {
        return locked(() -> narrowedNames.contains(key));
    }

    /** Adds a record, under a name if there is a key. The caller must hold it before the lock is released. */
    SandboxRecord add(SandboxRecord record, @Nullable Key key) {
        change(() -> {
            if (closed) {
                throw new SandboxException(NOT_READY, "The server is shutting down. Connect again.");
            }
            if (record.parent != null && record.parent.ending != null) {
                throw new SandboxException(NOT_FOUND, "The parent sandbox " + record.parent.ending + ". Use another.");
            }
            if (record.parent != null) {
                Budget.admit(1, record.shape, record.parent, settings.family());
            }
            if (key != null && byName.putIfAbsent(key, record) != null) {
                throw new SandboxException(
                        CONFLICT, "A sandbox named " + key.name() + " exists. Use it, or choose another name.");
            }
            byId.put(record.id, record);
            if (record.parent != null) {
                record.parent.children.add(record);
            }
        });
        return record;
    }

    SandboxRecord hold(SandboxRecord record) {
        change(() -> {
            record.users++;
            for (SandboxRecord member = record; member != null; member = member.parent) {
                member.unclaimed = false;
                member.familyUsers++;
            }
        });
        return record;
    }

    void release(SandboxRecord record) {
        change(() -> {
            record.users--;
            for (SandboxRecord member = record; member != null; member = member.parent) {
                member.familyUsers--;
                member.idleSince = System.nanoTime();
                armTimer(member);
            }
            if (record.users == 0 && (record.ephemeral || !record.instance.everStarted())) {
                delete(record, record.ephemeral ? "was ephemeral and has ended" : "could not be started");
            }
        });
    }

    void leaveUnclaimed(SandboxRecord record) {
        change(() -> {
            record.unclaimed = true;
            record.idleSince = System.nanoTime();
            armTimer(record);
        });
    }

    /** Deletes a sandbox and its descendants. The ending completes "The sandbox …". */
    void delete(SandboxRecord record, String ending) {
        change(() -> {
            if (record.ending != null) {
                return;
            }
            record.ending = ending;
            List.copyOf(record.children).forEach(child -> delete(child, "ended with its parent"));
            if (record.parent != null) {
                record.parent.children.remove(record);
            }
            byId.remove(record.id);
            timers.cancel(record);
            lifetimes.cancel(record);
            remember(new Key(record.namespace, record.id), ending);
            Key key = new Key(record.namespace, requireNonNullElse(record.name, ""));
            if (byName.remove(key, record) && record.instance.everStarted()) {
                remember(key, ending);
                if (record.rights.isNarrowed()) {
                    narrowedNames.add(key);
                } else {
                    narrowedNames.remove(key);
                }
            }
            teardowns++;
            Thread.startVirtualThread(() -> tearDown(record));
        });
    }

    /** Finds room for one more machine, by stopping an idle one if it must. The caller holds the instance's lock. */
    void takeSlot(SandboxRecord record) throws InterruptedException {
        SandboxRecord victim = null;
        lock.lockInterruptibly();
        try {
            long patience = settings.queueTimeout().toNanos();
            while (!record.holdsSlot) {
                if (slotsTaken < settings.maxSandboxes()) {
                    slotsTaken++;
                    record.holdsSlot = true;
                } else if (teardowns == 0 && (victim = lockIdlest()) != null) {
                    victim.holdsSlot = false;
                    record.holdsSlot = true;
                } else if (patience > 0) {
                    patience = changed.awaitNanos(patience);
                } else {
                    throw new SandboxException(
                            QUOTA_EXCEEDED,
                            "All " + settings.maxSandboxes() + " sandboxes stayed busy for "
                                    + Quantities.formatDuration(settings.queueTimeout())
                                    + ". Call again when others have ended, or ask the operator to raise --max-sandboxes.");
                }
            }
            if (victim != null && victim.unclaimed && victim.familyUsers == 0) {
                delete(victim, "was unclaimed and had to make room");
            }
        } finally {
            lock.unlock();
        }
        if (victim != null) {
            stopLocked(victim, "was stopped to make room for another");
        }
    }

    /** Deletes every sandbox and waits until they are gone. */
    void close() {
        change(() -> {
            closed = true;
            List.copyOf(byId.values()).forEach(record -> delete(record, "ended with its server"));
            while (teardowns > 0) {
                changed.awaitUninterruptibly();
            }
        });
    }

    private @Nullable SandboxRecord lockIdlest() {
        List<SandboxRecord> idle = byId.values().stream()
                .filter(record -> record.holdsSlot && record.users == 0)
                .sorted(Comparator.comparing((SandboxRecord record) -> !record.unclaimed)
                        .thenComparingLong(record -> record.idleSince))
                .toList();
        for (SandboxRecord record : idle) {
            if (record.instance.lock.tryLock()) {
                return record;
            }
        }
        return null;
    }

    private void stopLocked(SandboxRecord record, String reason) {
        try {
            record.instance.stop(reason);
        } finally {
            record.instance.lock.unlock();
        }
    }

    private void tearDown(SandboxRecord record) {
        record.ports.close();
        record.states.close();
        record.instance.disconnect("it " + record.ending);
        record.instance.lock.lock();
        try {
            record.instance.delete();
        } finally {
            record.instance.lock.unlock();
            change(() -> {
                freeSlot(record);
                teardowns--;
            });
        }
    }

    private void freeSlot(SandboxRecord record) {
        if (record.holdsSlot) {
            record.holdsSlot = false;
            slotsTaken--;
        }
    }

    private Optional<Duration> allowedIdleTime(SandboxRecord record) {
        if (record.unclaimed) {
            return Optional.of(settings.idleTimeout()
                    .filter(idle -> idle.compareTo(UNCLAIMED_LIFETIME) < 0)
                    .orElse(UNCLAIMED_LIFETIME));
        }
        return isRetained(record) && !record.holdsSlot
                ? settings.retain()
                : Optional.ofNullable(record.grant.idleTimeout()).or(settings::idleTimeout);
    }

    private boolean isRetained(SandboxRecord record) {
        Key key = new Key(record.namespace, requireNonNullElse(record.name, ""));
        return settings.retain().isPresent() && record.equals(byName.get(key));
    }

    private void armTimer(SandboxRecord record) {
        if (record.familyUsers == 0 && record.ending == null) {
            allowedIdleTime(record)
                    .ifPresent(time -> timers.arm(record, time.minusNanos(System.nanoTime() - record.idleSince)));
        }
    }

    /** Timers are not cancelled when a call begins, so one may fire early; the release then sets it again. */
    private void onIdle(SandboxRecord record) {
        boolean stopping = locked(() -> {
            Optional<Duration> allowed = allowedIdleTime(record);
            if (record.familyUsers > 0 || record.ending != null || allowed.isEmpty()) {
                return false;
            }
            if (System.nanoTime() - record.idleSince < allowed.get().toNanos()) {
                armTimer(record);
            } else if (!isRetained(record) || !record.holdsSlot) {
                delete(record, "expired after " + Quantities.formatDuration(allowed.get()) + " without a call");
            } else if (record.instance.lock.tryLock()) {
                change(() -> freeSlot(record));
                lifetimes.cancel(record);
                armTimer(record);
                return true;
            }
            return false;
        });
        if (stopping) {
            stopLocked(record, "was stopped when idle");
        }
    }

    /** No descendant's machine runs on beyond it. */
    private void onLifetimeOver(SandboxRecord head) {
        for (SandboxRecord record : locked(() -> head.tree().toList())) {
            record.instance.lock.lock();
            try {
                record.instance.stop(
                        record.equals(head)
                                ? "reached its --max-lifetime"
                                : "was stopped at an ancestor's --max-lifetime");
                change(() -> {
                    freeSlot(record);
                    lifetimes.cancel(record);
                });
            } finally {
                record.instance.lock.unlock();
            }
        }
    }

    private void remember(Key key, String ending) {
        endings.putLast(key, ending);
        if (endings.size() > REMEMBERED_ENDINGS) {
            endings.pollFirstEntry();
        }
    }
}
