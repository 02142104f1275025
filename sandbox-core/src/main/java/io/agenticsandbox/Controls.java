package io.agenticsandbox;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;

/** Inspects and controls a sandbox without waking it. */
public interface Controls {
    SandboxInfo info();

    /** Waits until the sandbox reaches the state or fails, or the timeout expires. */
    SandboxInfo await(SandboxInfo.State state, Duration timeout) throws InterruptedException;

    /** Returns the resource usage, or empty if the sandbox is not running. */
    Optional<Usage> usage() throws InterruptedException;

    /** Returns the disk bytes in use, as the sandbox reports them, or empty if the sandbox is not running. */
    default OptionalLong diskUsage() throws InterruptedException {
        return OptionalLong.empty();
    }

    /** Returns when the sandbox times out, or empty if it is not running or has no timeout. */
    default Optional<Instant> timeoutEnd() {
        return Optional.empty();
    }

    /** Atomically replaces the labels and any timeouts set in the options. A new timeout counts from now. */
    void update(SandboxOptions labelsAndTimeouts);

    /** Changes only the timeouts that are set, and leaves the labels alone. A new timeout counts from now. */
    default void setTimeouts(SandboxOptions timeouts) {
        update(timeouts.withLabels(info().labels()));
    }

    /**
     * Applies the vcpu, memory and disk set in the options to a stopped sandbox. The same limits apply as at creation,
     * and a disk can only grow.
     */
    default void resize(SandboxOptions size) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox cannot be resized.");
    }

    /** Stops the machines of the sandbox and its descendants, which ends their running calls. Files are kept. */
    void stop() throws InterruptedException;

    /**
     * Like {@link #stop}, but keeps a VM's memory, or Python's variables on other runtimes. Fails with
     * {@code conflict} while a call is running.
     */
    void suspend() throws InterruptedException;

    /** Closes the URL of an exposed port. */
    void withdraw(int port);

    /** Takes a lease, or renews the lease that this session holds. */
    Lease lease(Duration time);

    void endLease();

    /** Returns the sandbox's calls, output and state changes. A followed log ends when the sandbox is deleted. */
    Feed logs(Instant since, boolean follow);
}
