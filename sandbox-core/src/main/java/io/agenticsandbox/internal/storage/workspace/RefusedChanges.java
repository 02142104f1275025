package io.agenticsandbox.internal.storage.workspace;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import java.util.List;

/** Changes that may not be written. A partial apply goes on without them, and any other fails. */
final class RefusedChanges extends RuntimeException {
    private static final long serialVersionUID = 1;

    private final ErrorCode code;
    private final transient List<String> paths;

    /** The reason is a sentence without final punctuation, and may name the paths. */
    RefusedChanges(ErrorCode code, List<String> paths, String reason) {
        super(reason, null, false, false);
        this.code = code;
        this.paths = paths;
    }

    /** Files, or folders with all that is in them. The empty path is the whole project. */
    List<String> paths() {
        return paths;
    }

    SandboxException forWholeApply() {
        return new SandboxException(
                code, getMessage() + ". Nothing was written. Pass `partial` to write the other changes, or `paths`.");
    }
}
