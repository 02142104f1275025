package io.agenticsandbox.internal.runtime.pool;

import static io.agenticsandbox.ErrorCode.NOT_READY;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.os.Removals;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import java.io.IOException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A disk with a machine on it whose Python interpreter is up. */
public record StartedMachine(Disk disk, Machine machine) {
    private static final Logger LOG = LoggerFactory.getLogger(StartedMachine.class);

    /** Starts a sandbox on a new disk. A failure leaves nothing behind. */
    public static StartedMachine fresh(SandboxRuntime runtime, MachineConfig config) throws InterruptedException {
        try {
            return onNew(runtime.createDisk(config));
        } catch (IOException e) {
            throw notStarted(e);
        }
    }

    /** A failure deletes the disk. */
    public static StartedMachine onNew(Disk disk) throws InterruptedException {
        try {
            return on(disk);
        } catch (InterruptedException | RuntimeException e) {
            delete(disk);
            throw e;
        }
    }

    public static StartedMachine on(Disk disk) throws InterruptedException {
        Machine machine;
        try {
            machine = disk.start();
        } catch (IOException e) {
            throw notStarted(e);
        }
        try {
            machine.agent().call(Agent.request("warm_up"));
            return new StartedMachine(disk, machine);
        } catch (InterruptedException | RuntimeException e) {
            destroy(machine);
            throw e;
        }
    }

    /** Warms up a machine that will wait in a pool anyway. A failure discards the machine. */
    public StartedMachine rehearsed(boolean startsNode) throws InterruptedException {
        try {
            machine.agent().call(Agent.request("rehearse").putIfSet("javascript", startsNode));
            return this;
        } catch (InterruptedException | RuntimeException e) {
            discard();
            throw e;
        }
    }

    public void discard() {
        destroy(machine);
        delete(disk);
    }

    /** Never fails: the server's sweep removes anything that is left. */
    public static void destroy(Machine machine) {
        try {
            Threads.finish(machine::destroy);
        } catch (IOException e) {
            LOG.warn("A machine could not be removed: {}", e.toString());
        }
    }

    public static void delete(Disk disk) {
        Removals.tryAndRetry("The disk " + disk.name(), disk::delete);
    }

    public static SandboxException notStarted(IOException cause) {
        return new SandboxException(
                NOT_READY,
                "The sandbox could not be started: " + cause.getMessage()
                        + " Try again; `agentic-sandbox doctor` checks the host.",
                cause);
    }
}
