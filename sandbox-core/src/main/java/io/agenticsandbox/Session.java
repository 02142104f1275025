package io.agenticsandbox;

/** One caller's view of the sandboxes, with a default sandbox that is created on first use. */
public interface Session extends AutoCloseable {
    /** Finds or creates a sandbox, starts it if it is stopped, and keeps it from expiring until it is closed. */
    Sandbox acquire(Target target) throws InterruptedException;

    @Override
    void close();
}
