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

/** What a request says about its session. */
final class Sessions {
    private static final SecureRandom RANDOM = new SecureRandom();

    /** Request attributes: who showed the token, and whether that token still holds. */
    static final String TENANT = "tenant";

    static final String STILL_ALLOWED = "still-allowed";

    /** Counts one more request against the caller's rate. */
    static final String RATE = "rate";

    private Sessions() {}

    /** The request itself has been counted, and each further member of a batch is counted here. */
    static Message readMessage(HttpServletRequest request, RequestBody body) throws IOException {
        Message message = Message.read(request.getInputStream(), request.getContentLengthLong(), body);
        Runnable count = (Runnable) request.getAttribute(RATE);
        message.batch().stream().skip(1).forEach(member -> count.run());
        return message;
    }

    /** Whose sessions a request may go on with. */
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
