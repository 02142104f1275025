package io.agenticsandbox.internal.runtime;

import java.io.IOException;

/** A whole machine at one moment. */
public interface Snapshot {
    /** The name by which a later server can open this snapshot. */
    String name();
    /** Copies the disk. The copy's first start resumes from the snapshot, with reseeded random numbers. */
    Disk newDisk() throws IOException, InterruptedException;

    /** False once the host, the image or the agent has changed. A copy then starts with only the files. */
    boolean keepsMemory();

    /** Deletes the snapshot. Machines that started from it keep running. */
    void delete() throws IOException, InterruptedException;
}
