package io.agenticsandbox;

import java.util.Locale;

/** The ways of making a machine. */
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

    /** The least that it gives. On Kubernetes a RuntimeClass can give more. */
    public Isolation isolation() {
        return isolation;
    }

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
