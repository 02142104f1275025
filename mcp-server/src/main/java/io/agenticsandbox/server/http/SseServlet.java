package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.server.mcp.Conversation;
import io.agenticsandbox.server.mcp.McpService;
import io.agenticsandbox.server.mcp.Message;
import io.agenticsandbox.server.web.BodyBudget;
import io.agenticsandbox.server.web.Query;
import io.agenticsandbox.server.web.RequestBody;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The HTTP+SSE transport of revision 2024-11-05: a GET is the session, and POSTs carry its requests. */
final class SseServlet extends HttpServlet {
    private static final long serialVersionUID = 1;

    private record Listener(
            Optional<String> tokenId,
            @Nullable Object insideOf,
            Conversation conversation,
            BlockingQueue<Object> outbox) {}

    private final transient McpService service;
    private final transient BodyBudget bodies;
    private final transient Map<String, Listener> listeners = new ConcurrentHashMap<>();

    private final DownloadServlet downloads;

    SseServlet(Services services, DownloadServlet downloads) {
        this.service = services.mcp();
        this.bodies = services.bodies();
        this.downloads = downloads;
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        String id = Sessions.newId();
        try (Conversation conversation = service.converse(
                Sessions.optionsOf(request, SessionOptions.Ending.LEAVE_UNCLAIMED), downloads.linksFor(request))) {
            Listener listener = new Listener(
                    Sessions.tenantOf(request).tokenId(),
                    request.getAttribute(InnerFilter.SANDBOX),
                    conversation,
                    new LinkedBlockingQueue<>());
            listeners.put(id, listener);
            EventStream events = new EventStream(response);
            events.sendEndpoint("/sse/message?session=" + id);
            while (Sessions.stillAllowed(request).getAsBoolean()) {
                events.send(listener.outbox().poll(Responses.HEARTBEAT.toMillis(), TimeUnit.MILLISECONDS));
            }
        } catch (IOException | InterruptedException clientGone) {
            // Every session of this transport ends with a disconnect.
        } finally {
            listeners.remove(id);
        }
    }

    @Override
    protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
        Optional<String> id = Query.parameter(request, "session");
        Listener listener = id.map(listeners::get)
                .filter(found ->
                        found.tokenId().equals(Sessions.tenantOf(request).tokenId())
                                && Objects.equals(found.insideOf(), request.getAttribute(InnerFilter.SANDBOX)))
                .orElse(null);
        if (listener == null) {
            Replies.refuse(
                    response,
                    id.isPresent() ? 404 : 405,
                    NOT_FOUND,
                    "There is no such session. GET /sse starts one; Streamable HTTP is at /mcp.");
            return;
        }
        RequestBody body = bodies.newBody();
        boolean isAccepted = false;
        try {
            Message message = listener.conversation().admit(Sessions.readMessage(request, body));
            if (!Replies.refuseIfBroken(response, message)) {
                listener.conversation().accept(message, body, listener.outbox()::add);
                isAccepted = true;
                response.setStatus(202);
            }
        } finally {
            // An accepted call outlasts this request, and closes the body itself.
            if (!isAccepted) {
                body.close();
            }
        }
    }
}
