package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.DENIED;

import io.agenticsandbox.Sandboxes;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Tags each request with the sandbox that sent it, and rejects requests from anywhere else. */
final class InnerFilter extends HttpFilter {
    static final String SANDBOX = InnerFilter.class.getName();

    private static final long serialVersionUID = 1;

    private final transient Function<SocketAddress, @Nullable String> sandboxAt;

    private final transient Sandboxes sandboxes;

    InnerFilter(Sandboxes sandboxes, Function<SocketAddress, @Nullable String> sandboxAt) {
        this.sandboxes = sandboxes;
        this.sandboxAt = sandboxAt;
    }

    @Override
    protected void doFilter(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
            throws IOException, ServletException {
        String sandbox = sandboxAt.apply(new InetSocketAddress(request.getRemoteAddr(), request.getRemotePort()));
        if (sandbox == null) {
            response.setHeader("Connection", "close");
            Replies.refuse(response, 403, DENIED, "This port serves only sandboxes.");
            return;
        }
        request.setAttribute(SANDBOX, sandbox);
        AccessFilter.pass(sandboxes, request, response, chain);
    }
}
