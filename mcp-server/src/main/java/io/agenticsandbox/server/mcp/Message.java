package io.agenticsandbox.server.mcp;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.web.RequestBody;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A message from a client: a request, a notification, a reply, a batch of those, or invalid input. */
public record Message(
        @Nullable Object id,
        String method,
        JsonObject params,
        List<Message> batch,
        @Nullable RpcError refusal) {
    public static final int MAX_BYTES = 64 << 20;

    /** The only revision with batches, and MCP's default for a client that names no revision. */
    static final String BATCHING_REVISION = "2025-03-26";

    /** Limited because a batch's requests all run at once, and the replies are buffered until all have finished. */
    private static final int MAX_BATCH_SIZE = 64;

    private static final String VERSION_KEY = "io.modelcontextprotocol/protocolVersion";

    /**
     * Reads a message to its end, even if it is oversized or malformed. Buffers no more than the size limit.
     *
     * @param declaredLength -1 if it is unknown
     */
    public static Message read(InputStream input, long declaredLength, RequestBody body) throws IOException {
        RequestBody.Outcome outcome;
        try {
            outcome = body.read(input, declaredLength, MAX_BYTES);
        } catch (OutOfMemoryError e) {
            return tooLarge(findId(body.open()));
        }
        if (outcome == RequestBody.Outcome.WHOLE) {
            return parse(body);
        }
        // SequenceInputStream would close the transport's input at its end.
        InputStream rest = new FilterInputStream(input) {
            @Override
            public void close() {}
        };
        Object id = findId(new SequenceInputStream(body.open(), rest));
        body.discard(input, MAX_BYTES);
        return outcome == RequestBody.Outcome.TOO_LARGE
                ? tooLarge(id)
                : invalid(id, NOT_READY, RequestBody.NO_ROOM_MESSAGE);
    }

    private static Message parse(RequestBody body) {
        try {
            Object json = Json.parse(Json.parser(body.open()));
            return json instanceof List<?> members ? batchOf(members) : of(json);
        } catch (IOException | RuntimeException e) {
            String why = e instanceof JsonProcessingException json ? json.getOriginalMessage() : e.getMessage();
            String shown = String.valueOf(why).lines().findFirst().orElse("");
            return refused(
                    findId(body.open()),
                    new RpcError(
                            RpcError.PARSE_ERROR,
                            INVALID_ARGUMENT,
                            "The message is not valid JSON (" + shown + "). Send one JSON-RPC object."));
        } catch (OutOfMemoryError e) {
            return tooLarge(findId(body.open()));
        }
    }

    /** Returns this message, or an error if it is a batch and the revision does not support batches. */
    public Message under(String revision) {
        return batch.isEmpty() || revision.equals(BATCHING_REVISION)
                ? this
                : invalid(
                        null,
                        UNSUPPORTED,
                        "Only revision " + BATCHING_REVISION + " has batches. Send each message by itself.");
    }

    public boolean isRequest() {
        return id != null && !method.isEmpty() && refusal == null;
    }

    /** Revision 2026-07-28 and later put the version in every request. A client may use both eras on one stream. */
    public boolean isModern() {
        return method.equals("server/discover") || params.object("_meta").has(VERSION_KEY);
    }

    public Optional<String> modernVersion() {
        return params.object("_meta").string(VERSION_KEY);
    }

    private static Message of(@Nullable Object json) {
        JsonObject fields = JsonObject.of(json);
        Object id = fields.get("id") instanceof String || fields.get("id") instanceof Number ? fields.get("id") : null;
        boolean isReply = fields.names().contains("result") || fields.has("error");
        boolean wellFormed = fields.text("jsonrpc").equals("2.0")
                && (isReply || !fields.text("method").isEmpty())
                && (id != null || !fields.has("id"))
                && (!fields.has("params") || fields.get("params") instanceof Map);
        if (!wellFormed) {
            return invalid(
                    id,
                    INVALID_ARGUMENT,
                    "The message is not JSON-RPC 2.0. Send an object with jsonrpc, id, method and params.");
        }
        return new Message(id, fields.text("method"), fields.object("params"), List.of(), null);
    }

    private static Message batchOf(List<?> members) {
        if (members.isEmpty() || members.size() > MAX_BATCH_SIZE) {
            return invalid(
                    null,
                    members.isEmpty() ? INVALID_ARGUMENT : TOO_LARGE,
                    "A batch must have 1 to " + MAX_BATCH_SIZE + " messages.");
        }
        return new Message(
                null,
                "",
                new JsonObject(),
                members.stream().map(Message::memberOf).toList(),
                null);
    }

    private static Message memberOf(@Nullable Object json) {
        Message member = of(json);
        return member.isRequest() && (member.method().equals("initialize") || member.isModern())
                ? invalid(member.id(), INVALID_ARGUMENT, "This request cannot be part of a batch. Send it by itself.")
                : member;
    }

    private static Message tooLarge(@Nullable Object id) {
        return invalid(
                id,
                TOO_LARGE,
                "A message may have at most " + (MAX_BYTES >> 20)
                        + " MiB, and must fit the server's memory. Write large files in parts, with append.");
    }

    private static Message invalid(@Nullable Object id, ErrorCode code, String why) {
        return refused(id, new RpcError(RpcError.INVALID_REQUEST, code, why));
    }

    private static Message refused(@Nullable Object id, RpcError refusal) {
        return new Message(id, "", new JsonObject(), List.of(), refusal);
    }

    /**
     * Finds the request id, without which the client would wait forever. The id may come last, so values are skipped.
     */
    private static @Nullable Object findId(InputStream message) {
        try (JsonParser parser = Json.parser(message)) {
            parser.disable(JsonParser.Feature.AUTO_CLOSE_SOURCE);
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                return null;
            }
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                JsonToken value = parser.nextToken();
                if (name.equals("id") && (value.isNumeric() || value == JsonToken.VALUE_STRING)) {
                    return value.isNumeric() ? parser.getNumberValue() : parser.getText();
                }
                parser.skipChildren();
            }
            return null;
        } catch (IOException | OutOfMemoryError brokenBeforeTheId) {
            return null;
        }
    }
}
