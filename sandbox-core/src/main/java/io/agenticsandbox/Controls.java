package io.agenticsandbox;

import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalLong;

/** What can be seen of a sandbox, and done to it, without waking it. */
public interface Controls {
    SandboxInfo info();

    /** Returns in that state, at a failure, or when the time is up. */
    SandboxInfo await(SandboxInfo.State state, Duration timeout) throws InterruptedException;

    /** Empty unless it runs. */
    Optional<Usage> usage() throws InterruptedException;

    /** The bytes in use on its disk, as the sandbox reports them. Empty unless it runs. */
    default OptionalLong diskUsage() throws InterruptedException {
        return OptionalLong.empty();
    }

    /** When it reaches its timeout. Empty unless it runs and has one. */
    default Optional<Instant> timeoutEnd() {
        return Optional.empty();
    }

    /** Replaces its labels, and the timeouts that are set, all or none. A new timeout counts from now. */
    void update(SandboxOptions labelsAndTimeouts);

    /** Changes only the timeouts that are set, and leaves the labels alone. A new timeout counts from now. */
    default void setTimeouts(SandboxOptions timeouts) {
        update(timeouts.withLabels(info().labels()));
    }

    /** Gives a stopped sandbox the vcpu, memory and disk that are set, within what it could have been created with. A disk can only grow. */
    default void resize(SandboxOptions size) throws InterruptedException {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This sandbox cannot be resized.");
    }

    /** Ends its machine and those of its descendants, with any call in them. The files stay. */
    void stop() throws InterruptedException;

    /** The same, but keeps a VM's memory, and elsewhere Python's variables. A running call is a conflict. */
    void suspend() throws InterruptedException;

    /** Closes the URL of an exposed port. */
    void withdraw(int port);

    /** Takes a lease, or renews the session's own. */
    Lease lease(Duration time);

    void endLease();

    /** Its calls, output and changes of state. A followed log ends when the sandbox is deleted. */
    Feed logs(Instant since, boolean follow);
}
