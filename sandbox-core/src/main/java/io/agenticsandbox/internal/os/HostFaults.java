package io.agenticsandbox.internal.os;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import java.io.IOException;
import java.util.regex.Pattern;

/** Tells a full disk, which passes once someone makes room, from the host's other failures. */
public final class HostFaults {
    /** The JDK gives no errno, only its text. */
    private static final Pattern FULL = Pattern.compile("No space left on device|Disk quota exceeded");

    private HostFaults() {}

    /** The first is a clause such as "The file could not be saved", and the advice is for any other cause. */
    public static SandboxException of(String whatFailed, IOException cause, String advice) {
        return FULL.matcher(String.valueOf(cause.getMessage())).find()
                ? new SandboxException(
                        QUOTA_EXCEEDED,
                        whatFailed + ": the server's disk is full. Ask the operator to make room.",
                        cause)
                : new SandboxException(INTERNAL, whatFailed + " (" + cause + "). " + advice, cause);
    }
}
