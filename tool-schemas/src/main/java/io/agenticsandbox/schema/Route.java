package io.agenticsandbox.schema;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One route of the REST API, as rest.json defines it. */
public final class Route {
    private static final Pattern PARAMETER = Pattern.compile("\\{(\\w+)}");

    private final JsonObject definition;
    private final Pattern pattern;

    Route(JsonObject definition) {
        this.definition = definition;
        this.pattern =
                Pattern.compile(PARAMETER.matcher(path().replace(".", "\\.")).replaceAll("(?<$1>[^/]+)"));
        definition
                .string("tool")
                .ifPresent(tool -> definition.put(
                        "body",
                        ToolSchema.load(tool)
                                .withoutArgument("sandbox")
                                .definition()
                                .object("inputSchema")));
        definition.object("body").object("properties").putAll(definition.object("more"));
    }

    public String id() {
        return definition.text("id");
    }

    public String method() {
        return definition.text("method");
    }

    public String path() {
        return definition.text("path");
    }

    public String summary() {
        return definition.text("summary");
    }

    /** The HTTP status of a successful response. */
    public int status() {
        return definition.integer("status").orElseThrow().intValue();
    }

    /** False if the route has no body, or its handler reads the body itself. */
    public boolean takesArguments() {
        return definition.has("body") && !definition.has("takes");
    }

    /** Returns the path parameters if the path matches this route. */
    public Optional<JsonObject> match(String requested) {
        Matcher parts = pattern.matcher(requested);
        if (!parts.matches()) {
            return Optional.empty();
        }
        JsonObject values = new JsonObject();
        parameters().forEach(name -> values.put(name, parts.group(name)));
        return Optional.of(values);
    }

    /** Converts query parameters to the schema's types, or throws an error that names the invalid parameter. */
    public JsonObject decodeQuery(Map<String, List<String>> query) {
        JsonObject given = new JsonObject();
        query.forEach((name, values) -> given.put(name, values.size() == 1 ? values.getFirst() : values));
        return ArgumentDecoder.decode("The query", definition.object("query"), given);
    }

    public JsonObject decodeBody(@Nullable Object body) {
        return ArgumentDecoder.decodeBody(definition.object("body"), body);
    }

    List<String> parameters() {
        return PARAMETER.matcher(path()).results().map(found -> found.group(1)).toList();
    }

    JsonObject definition() {
        return definition;
    }
}
