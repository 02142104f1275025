package io.agenticsandbox.server.http;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.mcp.Conversation;
import io.agenticsandbox.server.mcp.Message;
import io.agenticsandbox.server.mcp.RpcError;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** One POST. A quick request gets plain JSON. A slow request gets a stream, and closing the stream cancels it. */
record PostExchange(HttpServletRequest request, HttpServletResponse response, Message message, boolean modern) {
    private static final Object OVER = new Object();

    void carryOut(Conversation conversation) throws IOException {
        if (Replies.refuseIfBroken(response, conversation.admit(message))) {
            return;
        }
        BlockingQueue<Object> outbox = new LinkedBlockingQueue<>();
        Optional<Thread> worker = conversation.accept(message, modern, outbox::add, () -> outbox.add(OVER));
        if (worker.isEmpty()) {
            response.setStatus(202);
            return;
        }
        try {
            relay(outbox);
        } catch (IOException | InterruptedException clientGone) {
            worker.get().interrupt();
        }
    }

    private void relay(BlockingQueue<Object> outbox) throws IOException, InterruptedException {
        boolean mayStream = String.valueOf(request.getHeader("Accept")).contains(Responses.EVENT_STREAM);
        EventStream events = null;
        while (true) {
            Object next = outbox.poll(Responses.HEARTBEAT.toMillis(), TimeUnit.MILLISECONDS);
            boolean isReply = next instanceof List || JsonObject.of(next).has("id");
            if (events == null && next != null && isReply) {
                Responses.json(response, statusOf(JsonObject.of(next)), next);
                return;
            }
            if (OVER.equals(next)) {
                response.setStatus(events == null ? 202 : 200);
                return;
            }
            if (mayStream) {
                events = events == null ? new EventStream(response) : events;
                events.send(next);
            }
        }
    }

    /** Returns the reply's HTTP status. Legacy MCP revisions report every error with status 200. */
    private int statusOf(JsonObject reply) {
        if (!modern || !reply.has("error")) {
            return 200;
        }
        return switch (reply.object("error").integer("code").orElse(0L).intValue()) {
            case RpcError.METHOD_NOT_FOUND -> 404;
            case RpcError.INTERNAL_ERROR -> 500;
            default -> 400;
        };
    }
}
