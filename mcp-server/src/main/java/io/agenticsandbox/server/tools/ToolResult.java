package io.agenticsandbox.server.tools;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.schema.JsonObject;
import java.util.List;
import java.util.Map;

/** A result, told once as structured content and once as text: some clients show the model only one of them. */
record ToolResult(JsonObject fields) {
    /** Adds what every result says of its sandbox. */
    static ToolResult in(Sandbox sandbox, JsonObject fields) {
        return new ToolResult(new JsonObject()
                .put("sandbox", sandbox.id())
                .putIfSet("created", sandbox.created())
                .putIfSet("notices", sandbox.notices())
                .putAll(fields));
    }

    static JsonObject error(ErrorCode code, String message) {
        return new JsonObject()
                .put("content", List.of(textBlock(code.label() + ": " + message)))
                .put("isError", true);
    }

    JsonObject render() {
        return new JsonObject()
                .put("content", List.of(textBlock(ResultText.of(fields))))
                .put("structuredContent", fields);
    }

    private static Map<String, Object> textBlock(String text) {
        return new JsonObject().put("type", "text").put("text", text).asMap();
    }
}
