package io.agenticsandbox.server.http;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.server.mcp.Message;
import io.agenticsandbox.server.web.Query;
import io.agenticsandbox.server.web.RequestBody;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Reads session information from a request. */
final class Sessions {
    private static final SecureRandom RANDOM = new SecureRandom();

    /** Request attributes: the authenticated tenant, and a check that its token is still valid. */
    static final String TENANT = "tenant";

    static final String STILL_ALLOWED = "still-allowed";

    /** The request attribute that counts one more request against the caller's rate limit. */
    static final String RATE = "rate";

    private Sessions() {}

    /**
     * Reads the message. Counts each batch member after the first against the rate limit; the first is already
     * counted.
     */
    static Message readMessage(HttpServletRequest request, RequestBody body) throws IOException {
        Message message = Message.read(request.getInputStream(), request.getContentLengthLong(), body);
        Runnable count = (Runnable) request.getAttribute(RATE);
        message.batch().stream().skip(1).forEach(member -> count.run());
        return message;
    }

    /** Returns the scope that determines which sessions the request may continue. */
    static List<String> scopeOf(HttpServletRequest request) {
        return List.of(tenantOf(request).tokenId().orElse(""), namespaceOf(request));
    }

    static Tenant tenantOf(HttpServletRequest request) {
        return request.getAttribute(TENANT) instanceof Tenant tenant ? tenant : Tenant.OPERATOR;
    }

    static BooleanSupplier stillAllowed(HttpServletRequest request) {
        return request.getAttribute(STILL_ALLOWED) instanceof BooleanSupplier check ? check : () -> true;
    }

    static SessionOptions optionsOf(HttpServletRequest request, SessionOptions.Ending ending) {
        SessionOptions options = request.getAttribute(InnerFilter.SANDBOX) instanceof String sandbox
                ? SessionOptions.defaults().withInsideOf(sandbox)
                : SessionOptions.defaults()
                        .withTenant(tenantOf(request))
                        .withNamespace(namespaceOf(request))
                        .withEnding(ending);
        options = Optional.ofNullable(request.getHeader("Sandbox-Lease"))
                .map(options::withLease)
                .orElse(options);
        return Query.parameter(request, "sandbox")
                .map(options::withDefaultSandbox)
                .orElse(options);
    }

    private static String namespaceOf(HttpServletRequest request) {
        if (request.getAttribute(InnerFilter.SANDBOX) instanceof String sandbox) {
            return sandbox;
        }
        // A proxy sets the header to confine its users, so the query cannot override it.
        String header = request.getHeader("Sandbox-Namespace");
        if (header != null && header.isBlank()) {
            throw new SandboxException(
                    ErrorCode.INVALID_ARGUMENT,
                    "The header Sandbox-Namespace has no value. Give it one, or remove it.");
        }
        return header != null ? header : Query.parameter(request, "namespace").orElse("");
    }

    static String newId() {
        byte[] id = new byte[16];
        RANDOM.nextBytes(id);
        return HexFormat.of().formatHex(id);
    }
}
