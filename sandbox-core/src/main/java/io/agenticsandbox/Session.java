package io.agenticsandbox;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One caller's view of the sandboxes, with a default sandbox that is created on first use. */
public interface Session extends AutoCloseable {
    /** Finds or creates a sandbox, starts it if it is stopped, and keeps it from expiring until it is closed. */
    Sandbox acquire(Target target) throws InterruptedException;

    /** Creates a sandbox, and holds it as {@link #acquire} does. Fails with {@code conflict} if the name is in use. */
    Sandbox create(SandboxOptions options) throws InterruptedException;

    /**
     * Records a sandbox and returns while it starts in the background. A failed start is retried.
     *
     * @param key an idempotency key. The same key and digest return the same sandbox, as long as that sandbox exists
     * @param digest identifies the request. A known key with a different digest fails with {@code conflict}.
     */
    SandboxInfo launch(SandboxOptions options, Optional<String> key, String digest) throws InterruptedException;

    /** Returns the controls of an existing sandbox, by id or name. */
    Controls controls(String reference) throws InterruptedException;

    /** Returns the retained events after this id, followed by new events as they happen. */
    Feed events(long afterId);

    /** Returns the recent calls and output of ephemeral sandboxes, followed by new entries as they happen. */
    default Feed ephemeralLogs() {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This session keeps no such log.");
    }

    Volumes volumes();

    Images images();

    Webhooks webhooks();

    default Snapshots snapshots() {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This session has no snapshots.");
    }

    default TenantSecrets secrets() {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This session has no secrets.");
    }

    /** Like {@link #list}, but includes every namespace that is visible to this session. */
    List<SandboxInfo> listAll(Map<String, String> labels);

    /** The sandboxes that have all these labels, oldest first. */
    List<SandboxInfo> list(Map<String, String> labels);

    /** One page of the sandboxes that match. A limit below 1, or a malformed cursor, is an invalid argument. */
    default SandboxPage page(SandboxQuery query) {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This session cannot page. Use list.");
    }

    /** Deletes a sandbox with its files and its descendants, and returns its id. */
    String delete(Target target);

    @Override
    void close();
}
