package io.agenticsandbox;

import java.util.Locale;

/** How a sandbox is isolated from its host, weakest first. */
public enum Isolation {
    /** Namespaces and seccomp on the host's kernel. */
    CONTAINER,
    /** A kernel of its own. */
    VM;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
