package io.agenticsandbox;

import java.util.List;
import java.util.Map;

/** One caller's view of the sandboxes, with a default sandbox that is created on first use. */
public interface Session extends AutoCloseable {
    /** Finds or creates a sandbox, starts it if it is stopped, and keeps it from expiring until it is closed. */
    Sandbox acquire(Target target) throws InterruptedException;

    /** Makes a sandbox, and holds it as {@link #acquire} does. A name that is in use is a conflict. */
    Sandbox create(SandboxOptions options) throws InterruptedException;

    /** The sandboxes that have all these labels, oldest first. */
    List<SandboxInfo> list(Map<String, String> labels);

    /** Deletes a sandbox with its files and its descendants, and gives its id. */
    String delete(Target target);

    @Override
    void close();
}
