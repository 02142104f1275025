package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.schema.JsonObject;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** The health check, and the answer for paths that nothing serves. */
final class StatusServlet extends HttpServlet {
    static final String HEALTH = "/healthz";

    private static final long serialVersionUID = 1;

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        if (request.getRequestURI().equals(HEALTH)) {
            Replies.json(response, 200, new JsonObject().put("status", "ok"));
        } else {
            Replies.refuse(
                    response, 404, NOT_FOUND, "Nothing is served here. MCP is at /mcp, and at /sse for older clients.");
        }
    }
}
