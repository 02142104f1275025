package io.agenticsandbox;

import java.time.Instant;
import java.util.List;

/** Operator actions on any tenant's sandboxes. No method gives access to a sandbox's files, output or secrets. */
public interface Administration {
    /**
     * One tenant's resource usage in one hour.
     *
     * @param memoryByteSeconds the memory in use, integrated over time
     * @param diskByteSeconds the sizes of the tenant's disks and volumes, as its quota counts them, integrated over
     *     time
     * @param egressBytes the bytes that the tenant's sandboxes sent through the gateway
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

    /** Deletes a sandbox and its descendants, even if they are leased. Logged like {@link #stop}. */
    void delete(String id) throws InterruptedException;

    /** Returns hourly usage, oldest first, starting with the hour that contains {@code since}. */
    List<HourlyUsage> usage(Instant since) throws InterruptedException;
}
