package io.agenticsandbox.internal.runtime;

import java.io.IOException;

/** A whole machine at one moment. */
public interface Snapshot {
    /** By which a later server can open it. */
    String name();
    /** A copy of the disk, whose first start goes on from that moment with random numbers of its own. */
    Disk newDisk() throws IOException, InterruptedException;

    /** False once the host, the image or the agent has changed. A copy then starts with only the files. */
    boolean keepsMemory();

    /** Machines that have started from it go on. */
    void delete() throws IOException, InterruptedException;
}
