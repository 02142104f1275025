package io.agenticsandbox.internal.runtime;

import java.io.IOException;

/** A whole machine at one moment. */
public interface Snapshot {
    /** A copy of the disk, whose first start goes on from that moment with random numbers of its own. */
    Disk newDisk() throws IOException, InterruptedException;

    /** Machines that have started from it go on. */
    void delete() throws IOException, InterruptedException;
}
