package io.agenticsandbox.internal.runtime;

import java.io.IOException;

/** A sandbox's files, which outlast its machines. */
public interface Disk {
    /** The name by which a later server can open this disk. */
    String name();
    /** Starts a machine on this disk, which must have no other. A failed start leaves nothing behind. */
    Machine start() throws IOException, InterruptedException;

    /** Returns when a disk that the host has just copied would survive a crash of the host. */
    default void sync() throws IOException {}

    void delete() throws IOException, InterruptedException;
}
