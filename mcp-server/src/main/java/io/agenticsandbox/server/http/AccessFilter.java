package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.server.e2b.E2bApi;
import io.agenticsandbox.server.rest.RestErrors;
import io.agenticsandbox.server.web.BlockingWebSocket;
import io.agenticsandbox.server.web.Recheck;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Applies the access policy and the tenant's rate limit to every request, and adds an error code to every refusal. */
final class AccessFilter extends HttpFilter {
    private static final long serialVersionUID = 1;

    private final transient Sandboxes sandboxes;
    private final transient AccessPolicy policy;
    private final transient Optional<E2bApi> e2b;

    AccessFilter(Sandboxes sandboxes, AccessPolicy policy, Optional<E2bApi> e2b) {
        this.e2b = e2b;
        this.sandboxes = sandboxes;
        this.policy = policy;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        String host = request.getHeader("Host");
        if (!policy.allowsHost(host)) {
            refuse(
                    request,
                    response,
                    403,
                    DENIED,
                    "The server does not answer to this Host. Name it with --public-host.");
        } else if (!policy.allowsOrigin(request.getHeader("Origin"), host)) {
            refuse(request, response, 403, DENIED, "Pages from another Origin may not call the server.");
        } else if (E2bApi.serves(request.getRequestURI()) && e2b.isPresent()) {
            // The E2B API checks its own tokens, so an E2B request must never reach the other routes.
            e2b.get().serve(request, response);
        } else if (isOpen(request.getRequestURI())) {
            chain.doFilter(request, response);
        } else if (request.getHeader("X-API-Key") != null
                && request.getHeader("Authorization") == null
                && E2bApi.serves(request.getRequestURI())) {
            Responses.json(
                    response,
                    501,
                    Map.of(
                            "code",
                            501,
                            "message",
                            "This server answers E2B's API only when it is started with --e2b."));
        } else if (identify(request)) {
            pass(sandboxes, request, response, chain);
        } else {
            response.setHeader("WWW-Authenticate", "Bearer");
            refuse(
                    request,
                    response,
                    401,
                    DENIED,
                    "Send the header Authorization: Bearer TOKEN, with the token shown at the server's start, or one of `token create`.");
        }
    }

    /** Passes on an authenticated request. */
    static void pass(Sandboxes sandboxes, HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        try {
            SessionOptions caller = Sessions.optionsOf(request, SessionOptions.Ending.DELETE);
            Runnable count = () -> sandboxes.countRequest(caller);
            count.run();
            request.setAttribute(Sessions.RATE, count);
            chain.doFilter(request, response);
        } catch (SandboxException e) {
            if (e.code() == QUOTA_EXCEEDED) {
                response.setHeader("Retry-After", "1");
            }
            refuse(request, response, RestErrors.statusOf(e.code()), e.code(), String.valueOf(e.getMessage()));
        }
    }

    /** Authenticates the request and attaches a way to recheck the token, which may be revoked during a stream. */
    private boolean identify(HttpServletRequest request) {
        String header = Optional.ofNullable(request.getHeader("Authorization"))
                .or(() -> BlockingWebSocket.tokenOf(request).map(token -> "Bearer " + token))
                .orElse(null);
        Optional<Tenant> tenant = policy.identify(header, sandboxes.tokens());
        BooleanSupplier stillAllowed =
                new Recheck(() -> policy.identify(header, sandboxes.tokens()).isPresent());
        tenant.ifPresent(known -> request.setAttribute(Sessions.TENANT, known));
        request.setAttribute(Sessions.STILL_ALLOWED, stillAllowed);
        return tenant.isPresent();
    }

    private static void refuse(
            HttpServletRequest request, HttpServletResponse response, int status, ErrorCode code, String message)
            throws IOException {
        if (request.getRequestURI().matches("/(mcp|sse)(/.*)?")) {
            Replies.refuse(response, status, code, message);
        } else {
            Responses.json(response, status, RestErrors.body(code, message));
        }
    }

    /** The whole path must match, or /downloads/../mcp would pass too. */
    private static boolean isOpen(String path) {
        return path.equals(StatusServlet.HEALTH)
                || path.equals(StatusServlet.READY)
                || path.matches(DownloadServlet.PATH + "[0-9a-f]+")
                || ConsoleServlet.serves(path);
    }
}
