package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.TOO_LARGE;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.mcp.Message;
import io.agenticsandbox.server.mcp.RpcError;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Whole responses. */
final class Replies {
    private Replies() {}

    static void json(HttpServletResponse response, int status, JsonObject body) throws IOException {
        byte[] bytes = Json.bytes(body);
        response.setStatus(status);
        response.setContentType("application/json");
        response.setContentLength(bytes.length);
        response.getOutputStream().write(bytes);
    }

    static void refuse(HttpServletResponse response, int status, ErrorCode code, String message) throws IOException {
        json(response, status, new RpcError(RpcError.INVALID_REQUEST, code, message).replyTo(null));
    }

    /** Answers a message that could not be read. False if there is nothing wrong with it. */
    static boolean refuseIfBroken(HttpServletResponse response, Message message) throws IOException {
        RpcError refusal = message.refusal();
        if (refusal != null) {
            boolean tooLarge = String.valueOf(refusal.getMessage()).startsWith(TOO_LARGE.label());
            json(response, tooLarge ? 413 : 400, refusal.replyTo(message.id()));
        }
        return refusal != null;
    }
}
