package io.agenticsandbox;

import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Who is calling. Immutable. */
public final class SessionOptions implements Cloneable {
    /** What happens to a session's default sandbox when the session ends. */
    public enum Ending {
        DELETE,
        /** The sandbox waits ten minutes for a call that passes its id. */
        LEAVE_UNCLAIMED,
        /** Like {@link #LEAVE_UNCLAIMED}, for a session of one call. A notice tells the caller to pass the id. */
        SESSIONLESS
    }

    private String namespace = "";
    private @Nullable String defaultSandbox;
    private Ending ending = Ending.DELETE;
    private @Nullable String insideOf;
    private Tenant tenant = Tenant.OPERATOR;
    private @Nullable String lease;

    private SessionOptions() {}

    public static SessionOptions defaults() {
        return new SessionOptions();
    }
    /** Confines names and ids to a namespace, whose default sandbox outlasts its sessions. Empty for none. */
    public SessionOptions withNamespace(String value) {
        return with(copy -> copy.namespace = value);
    }

    public String namespace() {
        return namespace;
    }

    /** The id or name that calls use when they give none. */
    public SessionOptions withDefaultSandbox(String value) {
        return with(copy -> copy.defaultSandbox = value);
    }

    public Optional<String> defaultSandbox() {
        return Optional.ofNullable(defaultSandbox);
    }

    public SessionOptions withEnding(Ending value) {
        return with(copy -> copy.ending = value);
    }

    public Ending ending() {
        return ending;
    }

    /**
     * Marks the caller as running in the sandbox with this id. The caller sees only that sandbox and its descendants,
     * and never the host's files.
     */
    public SessionOptions withInsideOf(String value) {
        return with(copy -> copy.insideOf = value);
    }

    public Optional<String> insideOf() {
        return Optional.ofNullable(insideOf);
    }

    public SessionOptions withTenant(Tenant value) {
        return with(copy -> copy.tenant = value);
    }

    public Tenant tenant() {
        return tenant;
    }

    /** The token of a lease that the caller holds. */
    public SessionOptions withLease(String value) {
        return with(copy -> copy.lease = value);
    }

    public Optional<String> lease() {
        return Optional.ofNullable(lease);
    }

    private SessionOptions with(Consumer<SessionOptions> change) {
        return Copies.changed(super::clone, change);
    }
}
