package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;
import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.RemovalCause;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.server.mcp.Conversation;
import io.agenticsandbox.server.mcp.McpService;
import io.agenticsandbox.server.mcp.Message;
import io.agenticsandbox.server.mcp.RpcError;
import io.agenticsandbox.server.web.BodyBudget;
import io.agenticsandbox.server.web.RequestBody;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Streamable HTTP for both eras at one URL: with sessions for those that initialize, and without for the others. */
final class StreamableServlet extends HttpServlet {
    private static final long serialVersionUID = 1;
    private static final String SESSION_HEADER = "Mcp-Session-Id";

    // Most clients never end their sessions.
    private static final Duration SESSION_LIFETIME = Duration.ofDays(1);
    private static final int MAX_SESSIONS = 100_000;

    private record SessionKey(List<String> scope, String id) {}

    private final transient McpService service;
    private final transient BodyBudget bodies;
    private final transient Cache<SessionKey, Conversation> sessions = Caffeine.newBuilder()
            .expireAfterAccess(SESSION_LIFETIME)
            .maximumSize(MAX_SESSIONS)
            .evictionListener((@Nullable SessionKey key, @Nullable Conversation ended, RemovalCause cause) ->
                    requireNonNull(ended).close())
            .build();

    private final DownloadServlet downloads;

    StreamableServlet(Services services, DownloadServlet downloads) {
        this.service = services.mcp();
        this.bodies = services.bodies();
        this.downloads = downloads;
    }

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException {
        String id = request.getHeader(SESSION_HEADER);
        if (request.getMethod().equals("POST")) {
            try (RequestBody body = bodies.newBody()) {
                post(request, response, id, Sessions.readMessage(request, body));
            }
        } else if (request.getMethod().equals("DELETE") && id != null) {
            end(request, response, id);
        } else {
            response.setHeader("Allow", "POST, DELETE");
            Replies.refuse(response, 405, UNSUPPORTED, "POST a JSON-RPC message. The server sends nothing unasked.");
        }
    }

    private void post(HttpServletRequest request, HttpServletResponse response, @Nullable String id, Message received)
            throws IOException {
        String revision = request.getHeader(ModernHeaders.VERSION);
        Message message = revision == null ? received : received.under(revision);
        if (Replies.refuseIfBroken(response, message)) {
            return;
        }
        boolean modern = ModernHeaders.isModern(request, message);
        Optional<RpcError> mismatch =
                modern && message.isRequest() ? ModernHeaders.check(request, message) : Optional.empty();
        PostExchange exchange = new PostExchange(request, response, message, modern);
        if (mismatch.isPresent()) {
            Responses.json(response, 400, mismatch.get().replyTo(message.id()));
        } else if (!modern && message.method().equals("initialize")) {
            exchange.carryOut(begin(request, response));
        } else if (modern || id == null) {
            try (Conversation once = service.converse(
                    Sessions.optionsOf(request, SessionOptions.Ending.SESSIONLESS), downloads.linksFor(request))) {
                exchange.carryOut(once);
            }
        } else {
            Conversation conversation = sessions.getIfPresent(new SessionKey(Sessions.scopeOf(request), id));
            if (conversation == null) {
                refuseUnknownSession(response);
            } else {
                exchange.carryOut(conversation);
            }
        }
    }

    private Conversation begin(HttpServletRequest request, HttpServletResponse response) {
        Conversation conversation = service.converse(
                Sessions.optionsOf(request, SessionOptions.Ending.LEAVE_UNCLAIMED), downloads.linksFor(request));
        SessionKey key = new SessionKey(Sessions.scopeOf(request), Sessions.newId());
        sessions.put(key, conversation);
        response.setHeader(SESSION_HEADER, key.id());
        return conversation;
    }

    private void end(HttpServletRequest request, HttpServletResponse response, String id) throws IOException {
        Conversation conversation = sessions.asMap().remove(new SessionKey(Sessions.scopeOf(request), id));
        if (conversation == null) {
            refuseUnknownSession(response);
        } else {
            conversation.close();
        }
    }

    private static void refuseUnknownSession(HttpServletResponse response) throws IOException {
        Replies.refuse(response, 404, NOT_FOUND, "The session has ended. Initialize again.");
    }
}
