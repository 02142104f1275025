package io.agenticsandbox.internal.gateway.bridge.nats;

import java.io.IOException;

/** A breach of the protocol or of a limit, which ends the connection. It never repeats the peer's bytes. */
final class Violation extends IOException {
    private static final long serialVersionUID = 1;

    private final String reason;

    /** The reason goes in -ERR, in nats-server's words where it has some, because clients match on them. */
    Violation(String reason, String rule) {
        super(reason + ": " + rule);
        this.reason = reason;
    }

    static Violation malformed(String rule) {
        return new Violation("Parser Error", rule);
    }

    String reason() {
        return reason;
    }
}
