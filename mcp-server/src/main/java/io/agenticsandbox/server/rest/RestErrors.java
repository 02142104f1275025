package io.agenticsandbox.server.rest;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static io.agenticsandbox.ErrorCode.SANDBOX_LOST;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Writes errors as JSON, with the same codes as the tools. */
public final class RestErrors {
    private RestErrors() {}

    public static int statusOf(ErrorCode code) {
        return switch (code) {
            case INVALID_ARGUMENT -> 400;
            case DENIED -> 403;
            case NOT_FOUND -> 404;
            case CONFLICT -> 409;
            case SANDBOX_LOST -> 410;
            case TOO_LARGE -> 413;
            case UNSUPPORTED -> 422;
            case QUOTA_EXCEEDED -> 429;
            case INTERNAL -> 500;
            case NOT_READY -> 503;
        };
    }

    public static JsonObject body(ErrorCode code, @Nullable String message) {
        return new JsonObject()
                .put("error", new JsonObject().put("code", code.label()).put("message", String.valueOf(message)));
    }

    public static SandboxException coded(Throwable failure) {
        return switch (failure) {
            case SandboxException known -> known;
            case InvalidValueException invalid ->
                new SandboxException(INVALID_ARGUMENT, String.valueOf(invalid.getMessage()));
            case OutOfMemoryError unused ->
                new SandboxException(TOO_LARGE, "The server has no memory for this request now. Send less at once.");
            default -> {
                LoggerFactory.getLogger(RestErrors.class).error("A request failed", failure);
                yield new SandboxException(INTERNAL, "The server failed; its log has the cause. Try again.");
            }
        };
    }
}
