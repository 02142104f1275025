package io.agenticsandbox;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A sandbox's state at one moment, from which any number of children can start. They share nothing writable. */
public interface Fork extends AutoCloseable {
    /**
     * Fails early, before any child starts, if a name is in use, the children would exceed the family's budget, or the
     * capability write_files is needed but missing.
     */
    void requireRoom(List<String> names, int atOnce, boolean writesFiles);

    /** Starts a child, with these variables on top of the fork's own. Safe to call from several threads. */
    Sandbox spawn(Optional<String> name, Map<String, String> env) throws InterruptedException;

    /** Deletes every child that was started from this fork. */
    void abandon();

    /** Queues a notice for the parent's next caller, for use when the current caller has gone. */
    default void leaveNotice(String notice) {}

    /** Releases the saved state. The children keep running. */
    @Override
    void close();
}
