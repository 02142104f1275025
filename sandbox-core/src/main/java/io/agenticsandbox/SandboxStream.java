package io.agenticsandbox;

import java.time.Duration;
import java.util.Optional;

/**
 * A two-way byte stream to a process or a port in the sandbox. One thread may read while another writes. Each
 * direction blocks until its reader catches up. The stream works while its {@link Sandbox} is held, and fails with
 * {@code sandbox_lost} if the machine ends.
 */
public interface SandboxStream extends AutoCloseable {
    /** An item read from the stream. */
    sealed interface Item {}

    /** Output bytes. From a port, an empty array means that the server has closed its sending side. */
    @SuppressWarnings("ArrayRecordComponent") // The bytes are handed over, and never compared.
    record Output(byte[] bytes, boolean isStderr) implements Item {}

    /**
     * The last item. The exit code is 128 plus the signal's number for a process killed by a signal, and 0 for a port.
     */
    record End(int exitCode, boolean wasSignalled) implements Item {}

    /** Returns the attached process, or empty for a port. */
    Optional<ProcessInfo> process();

    /** Returns the next item, or empty if none arrives in time. */
    Optional<Item> next(Duration timeout) throws InterruptedException;

    /** Returns false if the stream has ended. */
    boolean write(byte[] bytes, int offset, int length) throws InterruptedException;

    /** Closes the process's input, or the sending side of the connection. */
    void endInput();

    /** Closes a connection, or detaches from a process, which keeps running. */
    @Override
    void close();
}
