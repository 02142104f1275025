package io.agenticsandbox;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One caller's view of the sandboxes, with a default sandbox that is created on first use. */
public interface Session extends AutoCloseable {
    /** Finds or creates a sandbox, starts it if it is stopped, and keeps it from expiring until it is closed. */
    Sandbox acquire(Target target) throws InterruptedException;

    /** Makes a sandbox, and holds it as {@link #acquire} does. A name that is in use is a conflict. */
    Sandbox create(SandboxOptions options) throws InterruptedException;

    /**
     * Records a sandbox and returns, while it starts in the background. A failed start is tried again.
     *
     * @param key the same key and digest give the same sandbox again, for as long as that exists
     * @param digest stands for the request. A known key with another digest is a conflict.
     */
    SandboxInfo launch(SandboxOptions options, Optional<String> key, String digest) throws InterruptedException;

    /** Of an existing sandbox, by id or name. */
    Controls controls(String reference) throws InterruptedException;

    /** The events after this id that are still remembered, and all later ones. */
    Feed events(long afterId);

    /** The recent calls and output of ephemeral sandboxes, and all later ones. */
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

    /** Like {@link #list}, with the namespaces that this session can see into. */
    List<SandboxInfo> listAll(Map<String, String> labels);

    /** The sandboxes that have all these labels, oldest first. */
    List<SandboxInfo> list(Map<String, String> labels);

    /** One page of the sandboxes that match. A limit below 1, or a malformed cursor, is an invalid argument. */
    default SandboxPage page(SandboxQuery query) {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "This session cannot page. Use list.");
    }

    /** Deletes a sandbox with its files and its descendants, and gives its id. */
    String delete(Target target);

    @Override
    void close();
}
