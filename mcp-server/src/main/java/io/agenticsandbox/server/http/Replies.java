package io.agenticsandbox.server.http;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.server.mcp.Message;
import io.agenticsandbox.server.mcp.RpcError;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Writes JSON-RPC error responses. */
final class Replies {
    private Replies() {}

    static void refuse(HttpServletResponse response, int status, ErrorCode code, String message) throws IOException {
        Responses.json(response, status, new RpcError(RpcError.INVALID_REQUEST, code, message).replyTo(null));
    }

    /** Sends an error for an unreadable message. Returns false if the message is valid. */
    static boolean refuseIfBroken(HttpServletResponse response, Message message) throws IOException {
        RpcError refusal = message.refusal();
        if (refusal != null) {
            int status = switch (refusal.code()) {
                case TOO_LARGE -> 413;
                case NOT_READY -> 503;
                default -> 400;
            };
            Responses.json(response, status, refusal.replyTo(message.id()));
        }
        return refusal != null;
    }
}
