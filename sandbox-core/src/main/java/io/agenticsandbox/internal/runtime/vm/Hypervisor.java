package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.internal.runtime.MachineConfig;
import java.io.IOException;

/** A virtual machine monitor. */
public interface Hypervisor {
    /** Starts no guest. The other methods need a usable report first. */
    RuntimeReport inspect() throws InterruptedException;

    /** Changes whenever older snapshots may no longer fit. */
    String identity();

    /** How many times slower than usual its guests are. */
    int slowdown();

    /** Whether the channel is on vsock, or else on a serial port. */
    boolean hasVsock();

    /** Refuses a configuration that it cannot run. */
    void check(MachineConfig config);

    /** Gives a running machine. A failure leaves nothing behind. */
    Vm start(VmPlan plan) throws IOException, InterruptedException;
}
