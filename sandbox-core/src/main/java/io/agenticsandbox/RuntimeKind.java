package io.agenticsandbox;

import java.util.Locale;

/** The runtimes that can provide a sandbox's machine. */
public enum RuntimeKind {
    FIRECRACKER(Isolation.VM),
    DOCKER(Isolation.CONTAINER),
    BUBBLEWRAP(Isolation.CONTAINER),
    QEMU(Isolation.VM),
    KUBERNETES(Isolation.CONTAINER);

    private final Isolation isolation;

    RuntimeKind(Isolation isolation) {
        this.isolation = isolation;
    }

    /** Returns the minimum isolation of this runtime. On Kubernetes, a RuntimeClass can provide more. */
    public Isolation isolation() {
        return isolation;
    }

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
