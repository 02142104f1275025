package io.agenticsandbox.server.mcp;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.schema.JsonObject;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A JSON-RPC error. A failed tool call returns a result instead. */
public final class RpcError extends RuntimeException {
    public static final int PARSE_ERROR = -32700;
    public static final int INVALID_REQUEST = -32600;
    public static final int METHOD_NOT_FOUND = -32601;
    public static final int INVALID_PARAMS = -32602;
    public static final int INTERNAL_ERROR = -32603;
    /** Used by legacy revisions. Revisions from 2026-07-28 use INVALID_PARAMS. */
    public static final int RESOURCE_NOT_FOUND = -32002;

    public static final int HEADER_MISMATCH = -32020;

    private static final long serialVersionUID = 1;

    private final int number;
    private final ErrorCode code;

    public RpcError(int number, ErrorCode code, String message) {
        super(code.label() + ": " + message, null, false, false);
        this.number = number;
        this.code = code;
    }

    public ErrorCode code() {
        return code;
    }

    public int number() {
        return number;
    }

    /** Returns the error response. JSON-RPC requires a null id if the request's id is unknown. */
    public JsonObject replyTo(@Nullable Object id) {
        Map<String, @Nullable Object> reply = new LinkedHashMap<>();
        reply.put("jsonrpc", "2.0");
        reply.put("id", id);
        reply.put(
                "error",
                new JsonObject()
                        .put("code", number)
                        .put("message", getMessage())
                        .asMap());
        return JsonObject.of(reply);
    }
}
