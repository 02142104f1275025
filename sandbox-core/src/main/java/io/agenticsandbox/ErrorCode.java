package io.agenticsandbox;

import java.util.Locale;

/** The reason that a call failed. A failure of the user's code is reported as a result, never as an error code. */
public enum ErrorCode {
    INVALID_ARGUMENT,
    NOT_FOUND,
    CONFLICT,
    DENIED,
    TOO_LARGE,
    QUOTA_EXCEEDED,
    NOT_READY,
    UNSUPPORTED,
    SANDBOX_LOST,
    INTERNAL;

    /** Returns the code as clients see it. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
