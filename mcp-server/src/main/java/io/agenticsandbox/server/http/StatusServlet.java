package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.server.rest.RestErrors;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** The health checks, and the response for unknown paths. */
final class StatusServlet extends HttpServlet {
    static final String HEALTH = "/healthz";
    /** Fails while the server is draining or not ready, so that load balancers skip it but nothing restarts it. */
    static final String READY = "/readyz";

    private static final long serialVersionUID = 1;

    private final transient Sandboxes sandboxes;

    StatusServlet(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
    }

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        String path = request.getRequestURI();
        if (path.equals(HEALTH) || path.equals(READY)) {
            String status = status();
            Responses.json(
                    response,
                    path.equals(READY) && !status.equals("ok") ? 503 : 200,
                    new JsonObject().put("status", status));
        } else {
            Responses.json(
                    response,
                    404,
                    RestErrors.body(
                            NOT_FOUND,
                            "Nothing is served here. MCP is at /mcp, and at /sse for older clients. REST is at "
                                    + RestSchema.ROOT + "."));
        }
    }

    private String status() {
        if (sandboxes.isDraining()) {
            return "draining";
        }
        return sandboxes.isReady() ? "ok" : "not_ready";
    }
}
