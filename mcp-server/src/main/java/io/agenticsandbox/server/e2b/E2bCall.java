package io.agenticsandbox.server.e2b;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.web.Query;
import io.agenticsandbox.server.web.RequestBody;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;

/** One request in E2B's format. */
record E2bCall(HttpServletRequest request, HttpServletResponse response, RequestBody body) {
    static final int MAX_BODY_BYTES = 32 << 20;

    Optional<String> header(String name) {
        return Optional.ofNullable(request.getHeader(name));
    }

    Optional<String> query(String name) {
        return Query.parameter(request, name);
    }

    Optional<Long> number(String name) {
        return query(name).map(text -> parseNumber(name, text));
    }

    static long parseNumber(String name, String text) {
        if (!text.matches("-?\\d{1,12}")) {
            throw new E2bException(400, name + " must be a whole number.");
        }
        return Long.parseLong(text);
    }

    /** An empty body is an empty object. */
    JsonObject json() throws IOException {
        body.readWhole(request, MAX_BODY_BYTES);
        try {
            if (body.open().read() < 0) {
                return new JsonObject();
            }
            if (Json.parse(Json.parser(body.open())) instanceof Map<?, ?> members) {
                return JsonObject.of(members);
            }
        } catch (IOException notJson) {
            // Malformed JSON gets the same error as JSON that is not an object.
        }
        throw new E2bException(400, "The body must be one JSON object, uncompressed.");
    }

    void answer(int status, Object json) throws IOException {
        Responses.json(response, status, json);
    }

    void answerEmpty() {
        response.setStatus(204);
    }
}
