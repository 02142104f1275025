package io.agenticsandbox.internal.gateway.bridge.s3;

/** Why a request is not passed on. The message holds the remedy. */
final class Refusal extends Exception {
    private static final long serialVersionUID = 1;

    Refusal(String notice) {
        super(notice);
    }

    String notice() {
        return String.valueOf(getMessage());
    }
}
