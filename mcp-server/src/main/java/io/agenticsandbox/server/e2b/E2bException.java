package io.agenticsandbox.server.e2b;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.rest.RestErrors;
import org.jspecify.annotations.Nullable;

/** An error with an HTTP status, which E2B's SDKs use to choose their exception class. */
final class E2bException extends RuntimeException {
    private static final long serialVersionUID = 1;

    final int status;

    E2bException(int status, @Nullable String message) {
        super(message);
        this.status = status;
    }

    static E2bException of(Throwable failure) {
        if (failure instanceof E2bException known) {
            return known;
        }
        SandboxException refusal = RestErrors.coded(failure);
        return switch (refusal.code()) {
            case SANDBOX_LOST -> notRunning();
            case UNSUPPORTED -> new E2bException(501, refusal.getMessage());
            default -> new E2bException(RestErrors.statusOf(refusal.code()), refusal.getMessage());
        };
    }

    /** The SDKs look for the words "was not found". */
    static E2bException notRunning() {
        return new E2bException(
                502, "The sandbox was not found: the sandbox was killed or reached its end of life, or is paused");
    }

    static E2bException unsupported(String what) {
        return new E2bException(
                501, what + " is not supported by agentic-sandbox. Its docs/e2b.md lists what differs.");
    }

    JsonObject asJson() {
        return new JsonObject().put("code", status).put("message", getMessage());
    }

    JsonObject asRpcError() {
        String code = switch (status) {
            case 400, 413 -> "invalid_argument";
            case 401 -> "unauthenticated";
            case 403 -> "permission_denied";
            case 404 -> "not_found";
            case 408 -> "deadline_exceeded";
            case 409 -> "already_exists";
            case 429, 507 -> "resource_exhausted";
            case 501 -> "unimplemented";
            case 502, 503 -> "unavailable";
            default -> "internal";
        };
        return new JsonObject().put("code", code).put("message", getMessage());
    }
}
