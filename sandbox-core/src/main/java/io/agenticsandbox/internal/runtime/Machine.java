package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.Agent;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** A running kernel or container with an agent in it. */
public interface Machine {
    /**
     * What a start on a used disk found.
     *
     * @param wasRunning the machine had gone on without a connection, and has all its state
     * @param whyFilesLost completes "The sandbox lost its files: …"
     */
    record Past(boolean wasRunning, Optional<String> whyFilesLost, Optional<String> notice) {
        public static final Past NONE = new Past(false, Optional.empty(), Optional.empty());
        public static final Past RUNNING = new Past(true, Optional.empty(), Optional.empty());

        /** The reason completes "The sandbox's changes to its system are missing: …". */
        public static Past lostSystem(String reason) {
            return new Past(
                    false,
                    Optional.empty(),
                    Optional.of("The sandbox's changes to its system, outside /workspace, HOME and /tmp, are missing: "
                            + reason + "."));
        }

        public static Past lostFiles(String reason) {
            return new Past(false, Optional.of(reason), Optional.empty());
        }
    }

    Agent agent();

    default Past past() {
        return Past.NONE;
    }

    /** Whether its memory may be that of a machine that served another sandbox or server. */
    default boolean mayHaveHadOwner() {
        return past().wasRunning();
    }

    /** If true, destroying it without a flush leaves it running until its disk is started again or deleted. */
    default boolean outlastsServer() {
        return false;
    }

    /** Assigns the machine permanently to this sandbox, before any user code runs in it. */
    default void claim(String sandbox) throws IOException, InterruptedException {}

    /** Makes a child sandbox's machine end if something other than the server ends this machine. */
    default void own(Machine child) throws IOException, InterruptedException {}

    /** Returns when all of the machine's processes have ended. Safe to repeat. */
    void destroy() throws IOException, InterruptedException;

    Usage usage() throws IOException, InterruptedException;

    /**
     * Makes a file of the server's folder appear in the guest's /tmp without copying it, if the runtime can. Only for a
     * machine in which nothing of a user's has run yet, and the guest must remove the name before anything does.
     */
    default boolean lend(Path file, String name) throws IOException {
        return false;
    }

    /** The id of the shared layer that its /workspace and HOME are mounted on. */
    default Optional<String> mountedLayer() {
        return Optional.empty();
    }

    /**
     * Writes data that is only in the machine's memory to the disk and the volumes, just before the machine is
     * destroyed. The machine may already be dead.
     */
    default void flush() throws IOException, InterruptedException {}

    /** Whether it can go on serving calls after a successful {@link #flush}. */
    default boolean survivesFlush() {
        return true;
    }

    /** Snapshots memory, processes and disk, or returns empty if the runtime cannot. Requests in flight fail. */
    default Optional<Snapshot> snapshot() throws IOException, InterruptedException {
        return Optional.empty();
    }
}
