package io.agenticsandbox;

import java.time.Duration;
import java.util.Optional;

/**
 * Bytes in both directions, to a process or a port inside. One thread may read while another writes. Each direction waits
 * for its reader. The stream works while its {@link Sandbox} is held, and fails with {@code sandbox_lost} if the machine ends.
 */
public interface SandboxStream extends AutoCloseable {
    /** What a stream gives. */
    sealed interface Item {}

    /** From a port, no bytes mean that the server has closed its sending side. */
    @SuppressWarnings("ArrayRecordComponent") // The bytes are handed over, and never compared.
    record Output(byte[] bytes, boolean isStderr) implements Item {}

    /** The last item. A process that a signal ended has 128 plus the signal's number. A port has 0. */
    record End(int exitCode, boolean wasSignalled) implements Item {}

    /** Empty for a port. */
    Optional<ProcessInfo> process();

    /** Empty if nothing came in time. */
    Optional<Item> next(Duration timeout) throws InterruptedException;

    /** Returns false if the stream has ended. */
    boolean write(byte[] bytes, int offset, int length) throws InterruptedException;

    /** Closes the process's input, or the sending side of the connection. */
    void endInput();

    /** Closes a connection. A process goes on. */
    @Override
    void close();
}
