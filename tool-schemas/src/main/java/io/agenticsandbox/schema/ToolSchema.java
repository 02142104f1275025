package io.agenticsandbox.schema;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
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
        try (InputStream file = ToolSchema.class.getResourceAsStream("tools/" + name + ".json")) {
            return new ToolSchema(
                    JsonObject.of(Json.parse(requireNonNull(file, name).readAllBytes())));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public String name() {
        return definition.text("name");
    }

    public JsonObject definition() {
        return definition;
    }

    /** The entry for tools/list. */
    public JsonObject listing() {
        return JsonObject.of(withoutExtensions(definition.asMap()));
    }

    /** Gives the arguments with exactly the schema's types, or refuses them by name. */
    public JsonObject decode(@Nullable Object arguments) {
        return ArgumentDecoder.decode(name(), definition.object("inputSchema"), arguments);
    }

    private static @Nullable Object withoutExtensions(@Nullable Object value) {
        if (!(value instanceof Map<?, ?>)) {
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
