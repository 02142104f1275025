package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.DENIED;

import io.agenticsandbox.SandboxException;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;

/** Applies the access policy to every request, and gives every refusal a code. */
final class AccessFilter extends HttpFilter {
    private static final long serialVersionUID = 1;

    private final transient AccessPolicy policy;

    AccessFilter(AccessPolicy policy) {
        this.policy = policy;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        String host = request.getHeader("Host");
        if (!policy.allowsHost(host)) {
            Replies.refuse(
                    response, 403, DENIED, "The server does not answer to this Host. Name it with --public-host.");
        } else if (!policy.allowsOrigin(request.getHeader("Origin"), host)) {
            Replies.refuse(response, 403, DENIED, "Pages from another Origin may not call the server.");
        } else if (!isOpen(request.getRequestURI()) && !policy.allowsCredentials(request.getHeader("Authorization"))) {
            response.setHeader("WWW-Authenticate", "Bearer");
            Replies.refuse(
                    response,
                    401,
                    DENIED,
                    "Send the header Authorization: Bearer TOKEN, with the token shown at the server's start.");
        } else {
            try {
                chain.doFilter(request, response);
            } catch (SandboxException badParameter) {
                Replies.refuse(response, 400, badParameter.code(), String.valueOf(badParameter.getMessage()));
            }
        }
    }

    /** The whole path must match, or /downloads/../mcp would pass too. */
    private static boolean isOpen(String path) {
        return path.equals(StatusServlet.HEALTH) || path.matches(DownloadServlet.PATH + "[0-9a-f]+");
    }
}
