package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.server.metrics.Metrics;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Serves the metrics. Only the operator may read them, because they name every tenant's sandboxes. */
final class MetricsServlet extends HttpServlet {
    private static final long serialVersionUID = 1;

    private final transient Metrics metrics;

    MetricsServlet(Sandboxes sandboxes) {
        this.metrics = new Metrics(sandboxes);
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        SessionOptions caller = Sessions.optionsOf(request, SessionOptions.Ending.DELETE);
        if (!caller.tenant().isOperator() || !caller.namespace().isEmpty()) {
            throw new SandboxException(
                    DENIED, "The metrics concern every tenant, so they need the operator's token and no namespace.");
        }
        try {
            byte[] text = metrics.scrape().getBytes(UTF_8);
            response.setContentType("text/plain; version=0.0.4; charset=utf-8");
            response.getOutputStream().write(text);
        } catch (InterruptedException e) {
            throw new SandboxException(NOT_READY, "The server is shutting down.", e);
        }
    }
}
