package io.agenticsandbox.schema;

import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Checks arguments against a schema. Accepts unambiguous mistakes by models, such as {@code "15"} for a number. For
 * any other mistake, the error names the argument. Never trims or rewrites a string that is data.
 */
final class ArgumentDecoder {
    private static final Pattern NUMBER =
            Pattern.compile("[-+]?(\\d{1,18}(\\.\\d{0,18})?|\\.\\d{1,18})([eE][-+]?\\d{1,2})?");

    /** Marks a list of rights. An absent list inherits all rights, so an empty value must not count as absent. */
    private static final String GRANTS = "x-grants";

    private ArgumentDecoder() {}

    /** Decodes a REST body, where a null list of rights means no rights. In tool calls, null means absent. */
    static JsonObject decodeBody(JsonObject schema, @Nullable Object body) {
        JsonObject decoded = decode("The body", schema, body);
        JsonObject given = JsonObject.of(body);
        for (String name : given.names()) {
            if (!given.has(name) && schema.object("properties").object(name).flag(GRANTS)) {
                decoded.put(name, List.of());
            }
        }
        return decoded;
    }

    static JsonObject decode(String tool, JsonObject schema, @Nullable Object arguments) {
        boolean absent = arguments == null || arguments.equals("");
        return members(
                tool, "", schema, absent ? new JsonObject() : asObject("The arguments", requireNonNull(arguments)));
    }

    private static JsonObject members(String owner, String prefix, JsonObject schema, JsonObject given) {
        JsonObject properties = schema.object("properties");
        List<String> required = schema.strings("required");
        JsonObject decoded = new JsonObject();
        for (String name : given.names()) {
            if (!properties.has(name)) {
                throw new InvalidValueException(owner + " has no argument " + quote(name) + "."
                        + Suggestions.didYouMean(name, properties.names()) + " It takes "
                        + (properties.names().isEmpty() ? "none" : String.join(", ", properties.names())) + ".");
            }
            JsonObject property = properties.object(name);
            Object value = given.get(name);
            if ("".equals(value) && property.flag(GRANTS)) {
                decoded.put(name, List.of());
            } else if (value != null && (!value.equals("") || property.flag("x-may-be-empty"))) {
                decoded.put(name, value(prefix + name, property, value));
            }
        }
        for (String name : required) {
            if (!decoded.has(name)) {
                throw new InvalidValueException(owner + " needs the argument " + name + ". Add it and call again.");
            }
        }
        return decoded;
    }

    private static Object value(String name, JsonObject schema, Object given) {
        if (schema.has("anyOf")) {
            return stringOrList(name, schema, given);
        }
        return switch (schema.text("type")) {
            case "boolean" -> flag(name, given);
            case "number", "integer" -> number(name, schema, given);
            case "array" -> list(name, schema, given);
            case "object" -> object(name, schema, given);
            default ->
                schema.has("enum") || schema.has("x-aliases")
                        ? choice(name, schema, given)
                        : string(name, schema, given);
        };
    }

    private static Object stringOrList(String name, JsonObject schema, Object given) {
        // A shell line can start with a bracket too, but `[ -f x ]` is not a JSON list of strings.
        Object value = given instanceof String text
                        && parsed(text) instanceof List<?> words
                        && words.stream().allMatch(String.class::isInstance)
                ? words
                : given;
        if (!(value instanceof List || value instanceof String)) {
            throw wrong(name, "a string or a list of strings", given);
        }
        return value(name, schema.objects("anyOf").get(value instanceof List ? 1 : 0), value);
    }

    private static String string(String name, JsonObject schema, Object given) {
        String text = switch (given) {
            case String string -> string;
            case Number number -> number.toString();
            case Boolean flag -> flag.toString();
            default -> {
                if (!schema.flag("x-takes-json")) {
                    throw wrong(name, "a string", given);
                }
                yield Json.pretty(given) + "\n";
            }
        };
        if (!schema.flag("x-takes-nul") && text.indexOf('\0') >= 0) {
            throw new InvalidValueException(name + " holds a NUL character, which Linux cannot pass on. Remove it.");
        }
        if (schema.has("pattern") && !Pattern.matches(schema.text("pattern"), text)) {
            throw wrong(name, schema.text("x-pattern-means"), given);
        }
        return text;
    }

    private static String choice(String name, JsonObject schema, Object given) {
        String word = String.valueOf(given).strip().toLowerCase(Locale.ROOT);
        String meant = schema.object("x-aliases").string(word).orElse(word);
        if (schema.has("enum") && !schema.strings("enum").contains(meant)) {
            throw wrong(name, "one of " + String.join(", ", schema.strings("enum")), given);
        }
        return meant;
    }

    private static boolean flag(String name, Object given) {
        return switch (String.valueOf(given).strip().toLowerCase(Locale.ROOT)) {
            case "true", "1" -> true;
            case "false", "0" -> false;
            default -> throw wrong(name, "true or false", given);
        };
    }

    private static Number number(String name, JsonObject schema, Object given) {
        String text = String.valueOf(given).strip();
        boolean whole = schema.text("type").equals("integer");
        if (!NUMBER.matcher(text).matches()) {
            throw wrong(name, whole ? "a whole number" : "a number", given);
        }
        double value = Double.parseDouble(text);
        if (whole && (value != Math.rint(value) || Math.abs(value) > 1e15)) {
            throw wrong(name, "a whole number of at most 15 digits", given);
        }
        if (schema.number("minimum")
                .filter(least -> value < least.doubleValue())
                .isPresent()) {
            throw wrong(name, "at least " + schema.get("minimum"), given);
        }
        if (schema.number("exclusiveMinimum")
                .filter(bound -> value <= bound.doubleValue())
                .isPresent()) {
            throw wrong(name, "more than " + schema.get("exclusiveMinimum"), given);
        }
        if (whole) {
            return (long) value;
        }
        return value;
    }

    private static List<Object> list(String name, JsonObject schema, Object given) {
        Object value = given instanceof String text
                ? (text.stripLeading().startsWith("[") ? parsed(text) : List.of(text))
                : given;
        if (!(value instanceof List<?> items)) {
            throw wrong(name, "a list", given);
        }
        if (items.size() < schema.integer("minItems").orElse(0L)) {
            throw wrong(name, "a list that is not empty", given);
        }
        List<Object> decoded = new ArrayList<>();
        for (Object item : items) {
            String place = name + "[" + decoded.size() + "]";
            if (item == null) {
                throw wrong(place, "a value", null);
            }
            decoded.add(value(place, schema.object("items"), item));
        }
        return decoded;
    }

    private static Map<String, Object> object(String name, JsonObject schema, Object given) {
        JsonObject members = asObject(name, given);
        if (schema.has("properties")) {
            return members(name, name + ".", schema, members).asMap();
        }
        JsonObject decoded = new JsonObject();
        for (String key : members.names()) {
            Object member = members.get(key);
            if (member == null) {
                throw wrong(name + " " + quote(key), "a string", null);
            }
            decoded.put(key, value(name + " " + quote(key), schema.object("additionalProperties"), member));
        }
        return decoded.asMap();
    }

    private static JsonObject asObject(String name, Object given) {
        Object value = given instanceof String text ? parsed(text) : given;
        if (!(value instanceof Map || value instanceof JsonObject)) {
            throw wrong(name, "an object", given);
        }
        return JsonObject.of(value);
    }

    private static @Nullable Object parsed(String text) {
        String start = text.stripLeading();
        try {
            return start.startsWith("[") || start.startsWith("{") ? Json.parse(text) : null;
        } catch (IOException notJson) {
            return null;
        }
    }

    private static InvalidValueException wrong(String name, String wanted, @Nullable Object given) {
        return new InvalidValueException(name + " must be " + wanted + ", not " + quote(given) + ".");
    }
}
