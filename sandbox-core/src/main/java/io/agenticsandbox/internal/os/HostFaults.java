package io.agenticsandbox.internal.os;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import java.io.IOException;
import java.util.regex.Pattern;

/** Distinguishes a full disk, which is temporary, from the host's other I/O failures. */
public final class HostFaults {
    /** The JDK gives no errno, only its text. */
    private static final Pattern FULL = Pattern.compile("No space left on device|Disk quota exceeded");

    private HostFaults() {}

    /**
     * Builds the error. {@code whatFailed} is a clause such as "The file could not be saved". The advice is added
     * unless the disk is full.
     */
    public static SandboxException of(String whatFailed, IOException cause, String advice) {
        return FULL.matcher(String.valueOf(cause.getMessage())).find()
                ? new SandboxException(
                        QUOTA_EXCEEDED,
                        whatFailed + ": the server's disk is full. Ask the operator to make room.",
                        cause)
                : new SandboxException(INTERNAL, whatFailed + " (" + cause + "). " + advice, cause);
    }
}
