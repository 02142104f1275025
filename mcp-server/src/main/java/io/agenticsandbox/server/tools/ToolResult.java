package io.agenticsandbox.server.tools;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.Picture;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A result, sent as both structured content and text, because some clients show the model only one form. */
record ToolResult(JsonObject fields, List<Picture> pictures) {
    ToolResult(JsonObject fields) {
        this(fields, List.of());
    }

    /** Adds the sandbox fields that every result has. */
    static ToolResult in(Sandbox sandbox, JsonObject fields) {
        return new ToolResult(new JsonObject()
                .put("sandbox", sandbox.id())
                .putIfSet("created", sandbox.created())
                .putIfSet("notices", leading(sandbox.notices(), 2500))
                .putAll(fields));
    }

    static JsonObject error(ErrorCode code, String message) {
        return new JsonObject()
                .put("content", List.of(textBlock(code.label() + ": " + message)))
                .put("isError", true);
    }

    /** Returns the leading items that fit in the budget, in characters of JSON. */
    static <T> List<T> leading(List<T> items, int budget) {
        int count = 0;
        for (int left = budget;
                count < items.size() && (left -= Json.text(items.get(count)).length() + 1) >= 0; ) {
            count++;
        }
        return items.subList(0, count);
    }

    ToolResult with(List<Picture> shown) {
        return new ToolResult(fields.put("images", shown.isEmpty() ? null : shown.size()), shown);
    }

    JsonObject render(Caller caller) {
        List<Map<String, Object>> content = new ArrayList<>(List.of(textBlock(ResultText.of(fields))));
        pictures.forEach(picture ->
                content.add(Map.of("type", "image", "mimeType", picture.mediaType(), "data", picture.base64())));
        return new JsonObject()
                .put("content", content)
                .put("structuredContent", caller.readsOneForm() && !pictures.isEmpty() ? null : fields);
    }

    private static Map<String, Object> textBlock(String text) {
        return new JsonObject().put("type", "text").put("text", text).asMap();
    }
}
