package io.agenticsandbox.internal.sandbox;

import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Runs;
import io.agenticsandbox.internal.pool.Started;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.state.Saved;
import io.agenticsandbox.internal.system.Threads;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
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

    final ReentrantLock lock = new ReentrantLock();
    private @Nullable Disk disk;
    private volatile @Nullable Running running;
    private volatile boolean everStarted;
    private String stopReason = "";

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
        return everStarted;
    }

    /** Starts a machine, on the old disk if there is one, and then says what was lost. */
    Running start(SandboxService service, SandboxRecord record, Consumer<String> notices) throws InterruptedException {
        stop("had died");
        Started started = disk == null ? service.supply.take(record.shape) : restart(disk);
        disk = started.disk();
        try {
            connect(service, record, started);
        } catch (InterruptedException | RuntimeException e) {
            Started.destroy(started.machine());
            throw e;
        }
        if (everStarted) {
            notices.accept("The sandbox " + stopReason
                    + " and was restarted. Its files are kept; its variables and processes are gone.");
        }
        return use(started);
    }

    /** Starts from a saved state. The new machine is whole before the old one goes, so a failure changes nothing. */
    Running become(SandboxService service, SandboxRecord record, Saved saved) throws InterruptedException {
        Started started = saved.start(service.supply, record.shape);
        try {
            connect(service, record, started);
            saved.fill(started.machine());
        } catch (InterruptedException | RuntimeException e) {
            Thread.startVirtualThread(started::discard);
            throw e;
        }
        Running old = running;
        Disk oldDisk = disk;
        if (old != null) {
            old.agent().disconnect("it was restored to another state");
        }
        if (oldDisk != null) {
            Thread.startVirtualThread(() -> {
                Optional.ofNullable(old).map(Running::machine).ifPresent(Started::destroy);
                Started.delete(oldDisk);
            });
        }
        disk = started.disk();
        record.checkout = saved.checkout();
        return use(started);
    }

    /** Stops the machine and keeps its files. The reason completes "The sandbox …". */
    void stop(String reason) {
        try {
            Optional<Running> alive = running();
            if (alive.isPresent()) {
                Threads.finish(alive.get().machine()::flush);
            }
        } catch (IOException e) {
            LOG.warn("A sandbox's last writes may be lost: {}", e.toString());
        }
        destroyMachine(reason);
    }

    /** Fails the calls in flight at once. Needs no lock. */
    void disconnect(String reason) {
        running().ifPresent(current -> current.agent().disconnect(reason));
    }

    void delete() {
        destroyMachine("was deleted");
        if (disk != null) {
            Started.delete(disk);
            disk = null;
        }
    }

    private void connect(SandboxService service, SandboxRecord record, Started started) throws InterruptedException {
        service.gateway.connect(started.machine().agent(), record.account, record.env, this::runningWhenSettled);
    }

    private Running use(Started started) {
        Running now = new Running(started.machine(), new Runs(started.machine().agent()));
        running = now;
        everStarted = true;
        return now;
    }

    private void destroyMachine(String reason) {
        Running current = running;
        running = null;
        if (current != null) {
            stopReason = reason;
            Started.destroy(current.machine());
        }
    }

    private static Started restart(Disk disk) {
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(() -> Started.on(disk)));
        } catch (ExecutionException e) {
            throw Threads.failureOf(e);
        }
    }
}
