package io.agenticsandbox.internal.sandbox;

import io.agenticsandbox.internal.gateway.Gateway;

import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Runs;
import io.agenticsandbox.internal.pool.Started;
import io.agenticsandbox.internal.pool.Supply;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.system.Threads;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A sandbox's disk and its replaceable machine. Whoever starts or stops the machine holds the lock. */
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
    Running start(Supply supply, Gateway gateway, SandboxRecord record, Consumer<String> notices) throws InterruptedException {
        stop("had died");
        Started started = disk == null ? supply.take(record.shape) : restart(disk);
        disk = started.disk();
        Running now = new Running(started.machine(), new Runs(started.machine().agent()));
        try {
            gateway.connect(now.agent(), record.account, record.env, this::runningWhenSettled);
        } catch (InterruptedException | RuntimeException e) {
            Started.destroy(started.machine());
            throw e;
        }
        running = now;
        if (everStarted) {
            notices.accept("The sandbox " + stopReason
                    + " and was restarted. Its files are kept; its variables and processes are gone.");
        }
        everStarted = true;
        return now;
    }

    /** Gives a new instance the disk that its first machine is to start on. */
void adopt(Disk given) {
    disk = given;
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

private void destroyMachine(String reason) {
        Running current = running;
        running = null;
        if (current != null) {
            stopReason = reason;
            Started.destroy(current.machine());
        }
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

    private static Started restart(Disk disk) {
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(() -> Started.on(disk)));
        } catch (ExecutionException e) {
            throw Threads.failureOf(e);
        }
    }
}
