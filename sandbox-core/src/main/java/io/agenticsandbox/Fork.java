package io.agenticsandbox;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A sandbox's state at one moment, from which any number of children can start. They share nothing writable. */
public interface Fork extends AutoCloseable {
    /** Refuses before any work what would fail halfway: a name in use, more children than the budget, or a missing write_files. */
    void requireRoom(List<String> names, int atOnce, boolean writesFiles);

    /** Starts a child, with these variables on top of the fork's own. Safe to call from several threads. */
    Sandbox spawn(Optional<String> name, Map<String, String> env) throws InterruptedException;

    /** Deletes every child that has been started from it. */
    void abandon();

    /** Leaves a notice for the parent's next caller, when the present one has gone. */
    default void leaveNotice(String notice) {}

    /** The children go on. */
    @Override
    void close();
}
