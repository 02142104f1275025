package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.SANDBOX_LOST;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.Runs;
import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.database.VolumeLocks;
import io.agenticsandbox.internal.os.Removals;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.storage.state.ArchiveState;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.internal.storage.state.Variables;
import io.agenticsandbox.internal.storage.state.VmSnapshotState;
import io.agenticsandbox.internal.storage.workspace.Checkout;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A sandbox's disk and its replaceable machine. Whoever starts, stops, saves or swaps the machine holds the lock. */
final class Instance {
    private static final Logger LOG = LoggerFactory.getLogger(Instance.class);

    /** A machine, and the calls that share it. */
    record Running(Machine machine, Runs runs) {
        Agent agent() {
            return machine.agent();
        }
    }

    /** What a suspended sandbox wakes with: a snapshot, or else perhaps a file of variables on its disk. */
    record Suspension(Optional<SavedState> snapshot, boolean hasVariables, List<String> losses) {}

    final ReentrantLock lock = new ReentrantLock();
    /** Its variables went with a machine, and no result has said so yet. */
    final AtomicBoolean stateLost = new AtomicBoolean();

    volatile @Nullable Suspension suspension;

    private final SandboxService service;
    private final SandboxRecord record;
    /** Null until its first start under this server. */
    private @Nullable Disk disk;

    private volatile @Nullable String diskName;
    private volatile @Nullable Running running;
    private VolumeLocks.@Nullable Claim volumes;
    private String stopReason = "was stopped with its server";

    Instance(SandboxService service, SandboxRecord record) {
        this.service = service;
        this.record = record;
    }

    /** The machine, if it is alive. Needs no lock. */
    Optional<Running> running() {
        return Optional.ofNullable(running).filter(current -> current.agent().isAlive());
    }

    /** The same, once whoever is starting, stopping or saving the machine has finished. */
    Optional<Running> runningWhenSettled() {
        lock.lock();
        try {
            return running();
        } finally {
            lock.unlock();
        }
    }

    boolean everStarted() {
        return diskName != null;
    }

    Optional<String> diskName() {
        return Optional.ofNullable(diskName);
    }

    /** For a sandbox of an earlier server. */
    void inherit(String name) {
        diskName = name;
    }

    /** Starts a machine, on the old disk if there is one, and then says what was lost. */
    Running start(Consumer<String> notices) throws InterruptedException {
        destroyMachine("had died");
        Suspension asleep = suspension;
        suspension = null;
        try {
            Running awake = asleep == null || asleep.snapshot().isEmpty()
                    ? boot(asleep, notices)
                    : thaw(asleep.snapshot().get(), notices);
            Optional.ofNullable(asleep).flatMap(Suspension::snapshot).ifPresent(SavedState::release);
            return awake;
        } catch (InterruptedException | RuntimeException e) {
            suspension = asleep;
            destroyMachine(stopReason);
            throw e;
        }
    }

    /** Starts from a saved state. The new machine is whole before the old one goes, so a failure changes nothing. */
    Running become(SavedState saved) throws InterruptedException {
        if (record.config.writesVolumes()) {
            stop("had to let go of its volumes");
        }
        claimVolumes();
        StartedMachine started = saved.start(service.provider, config());
        String oldName = diskName;
        Checkout oldCheckout = record.checkout;
        try {
            connect(started);
            saved.fill(started.machine());
            if (record.durable && saved instanceof ArchiveState) {
                Archives.run(started.machine().agent(), List.of("sync", "-f", GuestLayout.HOME));
            }
            diskName = started.disk().name();
            record.checkout = saved.checkout();
            service.keeper.save(record);
        } catch (InterruptedException | RuntimeException e) {
            diskName = oldName;
            record.checkout = oldCheckout;
            if (record.config.writesVolumes()) {
                // No other machine may get the volumes before this one is gone.
                started.discard();
            } else {
                Removals.inBackground(started::discard);
            }
            throw e;
        }
        Running old = running;
        Disk oldDisk = disk;
        if (old != null) {
            old.agent().disconnect("it was restored to another state");
        }
        Removals.inBackground(() -> {
            Optional.ofNullable(old).map(Running::machine).ifPresent(StartedMachine::destroy);
            deleteDisk(oldDisk, oldName);
        });
        disk = started.disk();
        return use(started);
    }

    /** Keeps what the runtime can of a running machine's memory, and stops it. */
    void suspend(Running current) throws InterruptedException {
        Optional<SavedState> snapshot =
                VmSnapshotState.of(current.machine(), service.provider, record.config, record.checkout);
        List<String> losses = new ArrayList<>();
        boolean hasVariables = snapshot.isEmpty() && Variables.save(current.agent(), losses::add);
        snapshot.ifPresent(saved -> service.keeper.sync(record, saved));
        suspension = new Suspension(snapshot, hasVariables, losses);
        stop("was suspended");
    }

    /** Stops the machine and keeps its files. The reason completes "The sandbox …". */
    void stop(String reason) {
        Running current = running;
        try {
            if (current != null) {
                Threads.finish(current.machine()::flush);
            }
        } catch (IOException e) {
            LOG.warn("A sandbox's last writes may be lost: {}", e.toString());
        }
        destroyMachine(reason);
    }

    /** Leaves its machine running for the next server, if the runtime can. */
    boolean handOn() {
        Running current = running;
        boolean goesOn = current != null && current.machine().outlastsServer();
        if (goesOn) {
            destroyMachine(stopReason);
        }
        return goesOn;
    }

    void dropSuspension() {
        Optional.ofNullable(suspension).flatMap(Suspension::snapshot).ifPresent(SavedState::release);
        suspension = null;
    }

    /** Fails the calls in flight at once. Needs no lock. */
    void disconnect(String reason) {
        running().ifPresent(current -> current.agent().disconnect(reason));
    }

    void delete() {
        if (record.config.writesVolumes()) {
            stop("was deleted");
        }
        destroyMachine("was deleted");
        dropSuspension();
        deleteDisk(disk, diskName);
        disk = null;
    }

    /** As if it had never started. */
    void undoFirstStart() {
        delete();
        diskName = null;
        record.checkout = null;
        record.machineStart = null;
    }

    private Running thaw(SavedState snapshot, Consumer<String> notices) throws InterruptedException {
        try {
            Running awake = become(snapshot);
            snapshot.losses().forEach(notices);
            stateLost.set(!snapshot.hasProcesses());
            return awake;
        } catch (SandboxException e) {
            LOG.warn("The snapshot of {} cannot be used, so it starts from its files: {}", record.id, e.getMessage());
            return boot(null, notices);
        }
    }

    private Running boot(@Nullable Suspension asleep, Consumer<String> notices) throws InterruptedException {
        claimVolumes();
        String oldName = diskName;
        StartedMachine started = oldName == null ? service.provider.take(config()) : restart(oldName);
        Running now = use(started);
        try {
            connect(started);
        } catch (InterruptedException | RuntimeException e) {
            if (oldName == null) {
                destroyMachine(stopReason);
                StartedMachine.delete(started.disk());
            }
            throw e;
        }
        disk = started.disk();
        diskName = disk.name();
        Machine.Past past = started.machine().past();
        if (past.wasRunning() && asleep == null) {
            return now;
        } else if (past.whyFilesLost().isPresent()) {
            notices.accept(
                    "The sandbox was restarted empty: " + past.whyFilesLost().get()
                            + ". Its files, variables and processes are gone. With on_exit preserve, files outlast a Pod.");
            stateLost.set(true);
        } else if (asleep != null
                && (!asleep.hasVariables() || Variables.load(now.agent()).isEmpty())) {
            asleep.losses().forEach(notices);
            stateLost.set(!asleep.losses().isEmpty());
        } else if (oldName != null) {
            notices.accept("The sandbox " + stopReason
                    + " and was restarted. Its files are kept; its variables and processes are gone.");
            stateLost.set(true);
        }
        return now;
    }

    private void claimVolumes() throws InterruptedException {
        if (volumes == null && !record.config.volumes().isEmpty()) {
            volumes = service.volumes.claim(
                    record.config.volumes(), service.runtimeOf(record).orElseThrow());
        }
    }

    private MachineConfig config() {
        return record.config.withPreserved(record.preserve);
    }

    private void connect(StartedMachine started) throws InterruptedException {
        try {
            started.machine().claim(record.id);
        } catch (IOException e) {
            throw StartedMachine.notStarted(e);
        }
        JsonObject traits =
                new JsonObject().putIfSet("durable", record.durable).putIfSet("logged", record.events.isLogged());
        service.gateway.connect(
                started.machine().agent(), record.account, record.grant.env(), traits, this::runningWhenSettled);
    }

    private Running use(StartedMachine started) {
        Running now = new Running(started.machine(), new Runs(started.machine().agent()));
        running = now;
        Optional.ofNullable(record.parent)
                .flatMap(parent -> parent.instance.running())
                .ifPresent(parent -> tie(parent, now));
        service.registry
                .locked(() -> List.copyOf(record.children))
                .forEach(child -> child.instance.running().ifPresent(owned -> tie(now, owned)));
        return now;
    }

    /** The server ends a family by itself, so a failure here costs only the runtime's help. */
    private static void tie(Running parent, Running child) {
        try {
            parent.machine().own(child.machine());
        } catch (IOException e) {
            LOG.warn("A child's machine was not tied to its parent's: {}", e.getMessage());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void destroyMachine(String reason) {
        Running current = running;
        running = null;
        if (current != null) {
            stopReason = reason;
            StartedMachine.destroy(current.machine());
        }
        if (volumes != null) {
            volumes.release();
            volumes = null;
        }
    }

    private void deleteDisk(@Nullable Disk opened, @Nullable String name) {
        if (opened != null) {
            StartedMachine.delete(opened);
        } else if (name != null) {
            service.keeper.erase(
                    new StorageRefs.StorageRef(name, service.runtimeOf(record).orElseThrow()));
        }
    }

    private StartedMachine restart(String name) {
        MachineProvider.Place place = service.provider.placeOf(record.config);
        Disk opened = disk;
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(
                    () -> StartedMachine.on(opened == null ? place.runtime().openDisk(place.config(), name) : opened)));
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException missing
                    ? new SandboxException(
                            SANDBOX_LOST,
                            "The sandbox's files cannot be opened (" + missing
                                    + "). Put them back, or delete the sandbox.",
                            missing)
                    : Threads.failureOf(e);
        }
    }
}
