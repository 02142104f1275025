package io.agenticsandbox.schema;

import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A JSON object that keeps insertion order. A member whose type differs from the requested type counts as absent. */
public final class JsonObject {
    private final Map<String, Object> members;

    public JsonObject() {
        this(new LinkedHashMap<>());
    }

    private JsonObject(Map<String, Object> members) {
        this.members = members;
    }

    /** Views a parsed value as an object; anything else gives an empty one. */
    @SuppressWarnings("unchecked")
    public static JsonObject of(@Nullable Object value) {
        if (value instanceof JsonObject object) {
            return object;
        }
        return value instanceof Map<?, ?> map ? new JsonObject((Map<String, Object>) map) : new JsonObject();
    }

    /** Adds a member, unless the value is null. */
    public JsonObject put(String name, @Nullable Object value) {
        if (value != null) {
            members.put(name, value instanceof JsonObject object ? object.members : value);
        }
        return this;
    }

    /** Adds a member, unless the value is null, false or empty. */
    public JsonObject putIfSet(String name, @Nullable Object value) {
        boolean unset = Boolean.FALSE.equals(value)
                || "".equals(value)
                || (value instanceof Collection<?> items && items.isEmpty())
                || (value instanceof Map<?, ?> map && map.isEmpty());
        return unset ? this : put(name, value);
    }

    public JsonObject putAll(JsonObject other) {
        members.putAll(other.members);
        return this;
    }

    public boolean has(String name) {
        return members.get(name) != null;
    }

    public @Nullable Object get(String name) {
        return members.get(name);
    }

    public Optional<String> string(String name) {
        return members.get(name) instanceof String text ? Optional.of(text) : Optional.empty();
    }

    /** The string, or the empty string. */
    public String text(String name) {
        return string(name).orElse("");
    }

    public Optional<Number> number(String name) {
        return members.get(name) instanceof Number number ? Optional.of(number) : Optional.empty();
    }

    public Optional<Long> integer(String name) {
        return number(name).map(Number::longValue);
    }

    public boolean flag(String name) {
        return members.get(name) instanceof Boolean flag && flag;
    }

    public JsonObject object(String name) {
        return of(members.get(name));
    }

    public List<?> list(String name) {
        return members.get(name) instanceof List<?> items ? items : List.of();
    }

    public List<String> strings(String name) {
        if (list(name).isEmpty()) {
            return List.of();
        }
        return list(name).stream().map(String::valueOf).toList();
    }

    public List<JsonObject> objects(String name) {
        return list(name).stream().map(JsonObject::of).toList();
    }

    public Map<String, String> stringMap(String name) {
        Map<String, String> strings = new LinkedHashMap<>();
        object(name).members.forEach((key, value) -> strings.put(key, String.valueOf(value)));
        return strings;
    }

    public Set<String> names() {
        return members.keySet();
    }

    public Map<String, Object> asMap() {
        return members;
    }

    @Override
    public String toString() {
        return Json.text(members);
    }
}
