package io.agenticsandbox;

import java.time.Instant;
import java.util.List;

/** What the operator may do to every tenant's sandboxes. Nothing here reaches their files, output or secrets. */
public interface Administration {
    /**
     * What one tenant used in one hour.
     *
     * @param memoryByteSeconds the memory in use, over time
     * @param diskByteSeconds the sizes of its disks and volumes, as its quota counts them, over time
     * @param egressBytes what its sandboxes sent through the gateway
     */
    record HourlyUsage(
            Instant hour,
            String tenant,
            double cpuSeconds,
            double memoryByteSeconds,
            double diskByteSeconds,
            long egressBytes) {}

    /** Stops a sandbox and its descendants, even if they are leased. The tenant's log and the audit log record it. */
    void stop(String id) throws InterruptedException;

    /** The same for deleting. */
    void delete(String id) throws InterruptedException;

    /** From the hour that holds this time, oldest first. */
    List<HourlyUsage> usage(Instant since) throws InterruptedException;
}
