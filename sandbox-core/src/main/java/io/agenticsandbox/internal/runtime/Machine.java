package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.Agent;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** A running kernel or container with an agent in it. */
public interface Machine {
    Agent agent();

    /** Returns when nothing of it runs any more. Safe to repeat. */
    void destroy() throws IOException, InterruptedException;

    Usage usage() throws IOException, InterruptedException;

    /**
     * Makes a file of the server's folder appear in the guest's /tmp without copying it, if the runtime can. Only for a
     * machine in which nothing of a user's has run yet, and the guest must remove the name before anything does.
     */
    default boolean lend(Path file, String name) throws IOException {
        return false;
    }

    /** Puts on the disk and the volumes what is only in the machine's memory, just before it is destroyed. */
    default void flush() throws InterruptedException {}

    /** Its memory, processes and disk as they are now, or empty if the runtime cannot. Requests in flight fail. */
    default Optional<Snapshot> snapshot() throws IOException, InterruptedException {
        return Optional.empty();
    }
}
