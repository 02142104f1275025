package io.agenticsandbox;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Who is calling. Immutable. */
public final class SessionOptions {
    /** What becomes of a session's own sandbox when the session ends. */
    public enum Ending {
        DELETE,
        /** It waits ten minutes for a call that passes its id. */
        LEAVE_UNCLAIMED,
        /** The same, for a session of one call. A notice tells the caller to pass the id. */
        SESSIONLESS
    }

    private final String namespace;
    private final @Nullable String defaultSandbox;
    private final Ending ending;

    private SessionOptions(String namespace, @Nullable String defaultSandbox, Ending ending) {
        this.namespace = namespace;
        this.defaultSandbox = defaultSandbox;
        this.ending = ending;
    }

    public static SessionOptions defaults() {
        return new SessionOptions("", null, Ending.DELETE);
    }

    /** Confines names and ids to a namespace, whose default sandbox outlasts its sessions. */
    public SessionOptions withNamespace(String key) {
        return new SessionOptions(key, defaultSandbox, ending);
    }

    /** The id or name that calls use when they give none. */
    public SessionOptions withDefaultSandbox(String reference) {
        return new SessionOptions(namespace, reference, ending);
    }

    public SessionOptions withEnding(Ending value) {
        return new SessionOptions(namespace, defaultSandbox, value);
    }

    /** Empty for none. */
    public String namespace() {
        return namespace;
    }

    public Optional<String> defaultSandbox() {
        return Optional.ofNullable(defaultSandbox);
    }

    public Ending ending() {
        return ending;
    }
}
