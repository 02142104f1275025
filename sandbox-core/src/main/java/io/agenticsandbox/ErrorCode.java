package io.agenticsandbox;

import java.util.Locale;

/** Why a call could not be done. Failing user code is a result, never one of these. */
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

    /** The spelling that clients see. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
