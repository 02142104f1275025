package io.agenticsandbox.schema;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One tool as its JSON file defines it. Keys that start with {@code x-} guide the decoder and the generated
 * reference, and are not sent to clients.
 */
public final class ToolSchema {
    private final JsonObject definition;

    private ToolSchema(JsonObject definition) {
        this.definition = definition;
    }

    public static ToolSchema load(String name) {
        return new ToolSchema(RestSchema.resource("tools/" + name + ".json"));
    }

    public String name() {
        return definition.text("name");
    }

    public JsonObject definition() {
        return definition;
    }

    /** Returns a copy with more text in its description. */
    public ToolSchema describing(String more) {
        return changed(copy -> copy.put("description", copy.text("description") + " " + more));
    }

    public ToolSchema withOpenWorld() {
        return changed(copy -> copy.object("annotations").put("openWorldHint", true));
    }

    public ToolSchema withoutArgument(String name) {
        return changed(
                copy -> copy.object("inputSchema").object("properties").names().remove(name));
    }

    public ToolSchema withoutChoice(String argument, String choice) {
        return changed(copy -> copy.object("inputSchema")
                .object("properties")
                .object(argument)
                .list("enum")
                .remove(choice));
    }

    private ToolSchema changed(Consumer<JsonObject> change) {
        try {
            JsonObject copy = JsonObject.of(Json.parse(Json.bytes(definition)));
            change.accept(copy);
            return new ToolSchema(copy);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns the tools/list entry. Gemini rejects requests with exclusiveMinimum, so only the decoder checks it. */
    public JsonObject listing() {
        JsonObject listing = JsonObject.of(withoutExtensions(definition.asMap()));
        JsonObject properties = listing.object("inputSchema").object("properties");
        for (String name : properties.names()) {
            JsonObject argument = properties.object(name);
            if (argument.has("exclusiveMinimum")) {
                argument.put("minimum", argument.get("exclusiveMinimum"))
                        .names()
                        .remove("exclusiveMinimum");
            }
        }
        return listing;
    }

    /** Converts arguments to the schema's types, or throws an error that names the invalid argument. */
    public JsonObject decode(@Nullable Object arguments) {
        return ArgumentDecoder.decode(name(), definition.object("inputSchema"), arguments);
    }

    static @Nullable Object withoutExtensions(@Nullable Object value) {
        if (value instanceof List<?> items) {
            return items.stream().map(ToolSchema::withoutExtensions).toList();
        }
        if (!(value instanceof Map<?, ?> || value instanceof JsonObject)) {
            return value;
        }
        JsonObject kept = new JsonObject();
        JsonObject.of(value).asMap().forEach((name, member) -> {
            if (!name.startsWith("x-")) {
                kept.put(name, withoutExtensions(member));
            }
        });
        return kept.asMap();
    }
}
