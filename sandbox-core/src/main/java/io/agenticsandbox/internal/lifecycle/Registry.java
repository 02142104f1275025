package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.schema.Quantities;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The sandboxes of a server: their names, families, holds and room to run.
 *
 * <p>One lock guards every record, and is never held while a machine starts or stops. That happens under the instance's
 * own lock, which may be held when this one is taken, and is only ever tried the other way round. The database's lock
 * comes last of all. A record in use is never stopped to make room. A deleted record leaves the maps and the database at
 * once, and its machine and disk go in the background.
 */
final class Registry {
    private static final int REMEMBERED_ENDINGS = 4096;
    /** An ephemeral sandbox ends just before its call's reply is sent, and would compete with that for the processor. */
    private static final Duration REPLY_FIRST = Duration.ofMillis(3);

    /** A name within its namespace. The empty name is the namespace's default sandbox. */
    record Key(Owner owner, String name) {}

    private final SandboxService service;
    private final Settings settings;
    private final ReentrantLock lock = new ReentrantLock(true);
    private final Condition changed = lock.newCondition();
    private final Map<String, SandboxRecord> byId = new LinkedHashMap<>();
    private final Map<Key, SandboxRecord> byName = new HashMap<>();
    private final LinkedHashMap<Key, String> endings = new LinkedHashMap<>();
    // Never forgotten, unlike the endings, or a name would come back with all the rights.
    private final Set<Key> narrowedNames = new HashSet<>();
    private final Set<SandboxRecord> leaving = new HashSet<>();
    private int slotsTaken;
    private boolean closed;

    Registry(SandboxService service) {
        this.service = service;
        this.settings = service.settings;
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

    /** The same for steps that someone may be waiting for. */
    void change(Runnable steps) {
        lock.lock();
        try {
            steps.run();
            changed.signalAll();
        } finally {
            lock.unlock();
        }
    }

    /** Waits for a condition on the records, or until the time is up. */
    void await(BooleanSupplier condition, Duration timeout) throws InterruptedException {
        lock.lockInterruptibly();
        try {
            for (long left = timeout.toNanos(); left > 0 && !condition.getAsBoolean(); ) {
                left = changed.awaitNanos(left);
            }
        } finally {
            lock.unlock();
        }
    }

    Optional<SandboxRecord> withId(String id) {
        return locked(() -> Optional.ofNullable(byId.get(id)));
    }

    Optional<SandboxRecord> named(Key key) {
        return locked(() -> Optional.ofNullable(byName.get(key)));
    }

    List<SandboxRecord> all() {
        return locked(() -> List.copyOf(byId.values()));
    }

    /** Those that are deleted, and whose machines may still run. */
    List<SandboxRecord> leaving() {
        return locked(() -> List.copyOf(leaving));
    }

    /** What became of the sandbox that last had this name or id, completing "The sandbox …". */
    Optional<String> endingOf(Key key) {
        return locked(() -> Optional.ofNullable(endings.get(key)));
    }

    boolean heldNarrowedRights(Key key) {
        return locked(() -> narrowedNames.contains(key)) || service.keeper.heldNarrowedRights(key);
    }

    /** Adds a new record. The caller must hold it before the lock is released. */
    SandboxRecord add(SandboxRecord record) {
        change(() -> {
            if (service.isDraining()) {
                throw new SandboxException(
                        NOT_READY,
                        "The server is draining, and makes no new sandbox. Use one that exists, or call again later.");
            }
            if (record.parent != null && record.parent.ending != null) {
                throw new SandboxException(NOT_FOUND, "The parent sandbox " + record.parent.ending + ". Use another.");
            }
            if (record.parent != null) {
                Budget.admit(1, record.config, record.parent, settings.family());
            }
            Quotas.admit(record, service);
            enrol(List.of(record));
        });
        record.events.event(
                new EventDetails.SandboxCreated(record.name, record.parent == null ? null : record.parent.id));
        return record;
    }

    /** Takes in records, parents first, without asking any limit. */
    void enrol(List<SandboxRecord> records) {
        change(() -> {
            if (closed) {
                throw new SandboxException(NOT_READY, "The server is shutting down. Connect again.");
            }
            records.stream()
                    .filter(record -> byName.containsKey(record.key()))
                    .findFirst()
                    .ifPresent(record -> {
                        throw new SandboxException(
                                CONFLICT,
                                "A sandbox named " + record.name + " exists. Use it, or choose another name.");
                    });
            for (SandboxRecord record : records) {
                Optional.ofNullable(record.key()).ifPresent(key -> byName.put(key, record));
                byId.put(record.id, record);
                if (record.parent != null) {
                    record.parent.children.add(record);
                }
            }
        });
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
                service.deadlines.watchIdle(member);
            }
            // A launched one stays, to say why it failed.
            if (record.users == 0
                    && (record.ephemeral
                            || (!record.instance.everStarted()
                                    && record.birth.request().isEmpty()))) {
                delete(record, record.ephemeral ? "was ephemeral and has ended" : "could not be started");
            }
        });
    }

    void leaveUnclaimed(SandboxRecord record) {
        change(() -> {
            record.unclaimed = true;
            record.idleSince = System.nanoTime();
            service.deadlines.watchIdle(record);
        });
    }

    /** Deletes a sandbox and its descendants. The ending completes "The sandbox …". */
    void delete(SandboxRecord record, String ending) {
        change(() -> {
            if (record.ending == null) {
                service.keeper.forget(record.tree().toList());
                record.tree()
                        .toList()
                        .reversed()
                        .forEach(member ->
                                remove(member, member.equals(record) ? ending : "ended with its parent", false));
            }
        });
    }

    /** Finds room for one more machine, by stopping an idle one if it must. The caller holds the instance's lock. */
    void takeSlot(SandboxRecord record) throws InterruptedException {
        SandboxRecord victim = null;
        lock.lockInterruptibly();
        try {
            long patience = settings.queueTimeout().toNanos();
            while (!record.holdsSlot) {
                if (record.ending != null) {
                    throw new SandboxException(NOT_FOUND, "The sandbox " + record.ending + ". Use another.");
                }
                Quotas.admitMachine(record, service);
                if (slotsTaken < settings.maxSandboxes()) {
                    slotsTaken++;
                    record.holdsSlot = true;
                } else if (leaving.isEmpty() && (victim = lockIdlest()) != null) {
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
            try {
                service.stop(victim, "was stopped to make room for another");
            } finally {
                victim.instance.lock.unlock();
            }
        }
    }

    void freeSlot(SandboxRecord record) {
        change(() -> {
            if (record.holdsSlot) {
                record.holdsSlot = false;
                slotsTaken--;
            }
        });
    }

    /** Stops the durable sandboxes, deletes the others, and waits until no machine is left. */
    void close() {
        change(() -> {
            closed = true;
            List.copyOf(byId.values())
                    .reversed()
                    .forEach(record -> remove(
                            record,
                            record.durable ? "was stopped with its server" : "ended with its server",
                            record.durable));
            while (!leaving.isEmpty()) {
                changed.awaitUninterruptibly();
            }
        });
    }

    private void remove(SandboxRecord record, String ending, boolean keepsFiles) {
        record.ending = ending;
        if (record.parent != null) {
            record.parent.children.remove(record);
        }
        byId.remove(record.id);
        service.deadlines.cancel(record);
        remember(new Key(record.owner, record.id), ending);
        Key key = record.key();
        if (key != null && byName.remove(key, record) && record.instance.everStarted()) {
            remember(key, ending);
            if (record.grant.isNarrowed()) {
                narrowedNames.add(key);
            } else {
                narrowedNames.remove(key);
            }
        }
        leaving.add(record);
        Thread.startVirtualThread(() -> tearDown(record, ending, keepsFiles));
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

    private void tearDown(SandboxRecord record, String ending, boolean keepsFiles) {
        if (record.ephemeral) {
            LockSupport.parkNanos(REPLY_FIRST.toNanos());
        }
        record.ports.close();
        // A machine whose writes matter must still answer, so that it can flush them.
        if (!keepsFiles && !record.config.writesVolumes()) {
            record.instance.disconnect("it " + ending);
        }
        record.instance.lock.lock();
        try {
            // Only now is it known whether a start that was under way got as far as the database.
            boolean isKept = keepsFiles && record.stored;
            if (isKept) {
                record.states.forgetRecent();
                if (!settings.durable() || !record.instance.handOn()) {
                    service.stop(record, ending);
                }
            } else {
                record.states.close();
                record.instance.delete();
                record.events.event(new EventDetails.SandboxDeleted(
                        "It " + ending + ".",
                        Duration.between(record.birth.time(), Instant.now()).toMillis()));
            }
            record.events.close(isKept);
        } finally {
            record.instance.lock.unlock();
            change(() -> {
                freeSlot(record);
                leaving.remove(record);
            });
        }
    }

    private void remember(Key key, String ending) {
        endings.putLast(key, ending);
        if (endings.size() > REMEMBERED_ENDINGS) {
            endings.pollFirstEntry();
        }
    }
}
