package io.agenticsandbox.schema;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The REST API's routes, and the documents published about the API. */
public final class RestSchema {
    public static final String ROOT = "/api/v1";
    private static final String JSON = "application/json";

    private final JsonObject definition = resource("rest.json");
    private final List<Route> routes =
            definition.objects("routes").stream().map(Route::new).toList();

    /** The JSON Schema of an AgentSandbox. */
    public static JsonObject spec() {
        return resource("agent-sandbox.schema.json");
    }

    /** Validates the first message on a stream's WebSocket, and converts its members to the schema's types. */
    public JsonObject decodeStreamRequest(JsonObject message) {
        return ArgumentDecoder.decodeBody(definition.object("schemas").object("StreamRequest"), message.asMap());
    }

    public List<Route> routes() {
        return routes;
    }

    public JsonObject openApi() {
        JsonObject paths = new JsonObject();
        routes.forEach(route -> paths.put(
                route.path(),
                paths.object(route.path()).put(route.method().toLowerCase(Locale.ROOT), operation(route))));
        JsonObject components = new JsonObject()
                .put(
                        "securitySchemes",
                        Map.of("token", new JsonObject().put("type", "http").put("scheme", "bearer")))
                .put(
                        "parameters",
                        new JsonObject()
                                .put("Namespace", header("Sandbox-Namespace", "Confines names, ids and lists."))
                                .put("Lease", header("Sandbox-Lease", "The token of a lease on the sandbox.")))
                .put(
                        "responses",
                        Map.of(
                                "Refusal",
                                new JsonObject()
                                        .put("description", "The request could not be done.")
                                        .put("content", Map.of(JSON, Map.of("schema", reference("schemas/Error"))))))
                .put(
                        "schemas",
                        new JsonObject()
                                .putAll(definition.object("schemas"))
                                .put("Spec", spec().object("properties").object("spec")));
        return new JsonObject()
                .put("openapi", "3.1.0")
                .put("info", new JsonObject().put("title", "agentic-sandbox").put("version", "1"))
                .put("servers", List.of(Map.of("url", ROOT)))
                .put("security", List.of(Map.of("token", List.of())))
                .put("paths", paths)
                .put("components", components);
    }

    static JsonObject resource(String name) {
        try (InputStream file = RestSchema.class.getResourceAsStream(name)) {
            return JsonObject.of(Json.parse(requireNonNull(file, name).readAllBytes()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static JsonObject operation(Route route) {
        JsonObject own = route.definition();
        JsonObject given = new JsonObject();
        own.string("result").ifPresent(result -> given.put(JSON, Map.of("schema", reference("schemas/" + result))));
        own.strings("gives").forEach(type -> given.put(type, Map.of()));
        JsonObject taken = new JsonObject();
        (route.takesArguments() ? List.of(JSON) : own.strings("takes"))
                .forEach(type -> taken.put(
                        type,
                        Map.of(
                                "schema",
                                own.has("body")
                                        ? requireNonNull(ToolSchema.withoutExtensions(
                                                own.object("body").asMap()))
                                        : new JsonObject().put("type", "string").put("format", "binary"))));
        JsonObject responses = new JsonObject()
                .put(
                        Integer.toString(route.status()),
                        new JsonObject().put("description", "Done.").putIfSet("content", given.asMap()))
                .put("default", reference("responses/Refusal"));
        return new JsonObject()
                .put("operationId", route.id())
                .put("summary", route.summary())
                .put("parameters", parameters(route))
                .put(
                        "requestBody",
                        taken.names().isEmpty()
                                ? null
                                : new JsonObject()
                                        .put("required", own.object("body").has("required"))
                                        .put("content", taken))
                .put("responses", responses);
    }

    private static List<JsonObject> parameters(Route route) {
        List<JsonObject> parameters = new ArrayList<>(List.of(reference("parameters/Namespace")));
        if (route.parameters().contains("sandbox")) {
            parameters.add(reference("parameters/Lease"));
        }
        route.parameters().forEach(name -> parameters.add(parameter(name, "path", true, Map.of("type", "string"))));
        JsonObject query = route.definition().object("query");
        query.object("properties")
                .asMap()
                .forEach((name, schema) -> parameters.add(parameter(
                        name,
                        "query",
                        query.strings("required").contains(name),
                        ToolSchema.withoutExtensions(schema))));
        route.definition().stringMap("headers").forEach((name, meaning) -> parameters.add(header(name, meaning)));
        return parameters;
    }

    private static JsonObject header(String name, String meaning) {
        return parameter(name, "header", false, Map.of("type", "string")).put("description", meaning);
    }

    private static JsonObject parameter(String name, String place, boolean required, @Nullable Object schema) {
        return new JsonObject()
                .put("name", name)
                .put("in", place)
                .putIfSet("required", required)
                .put("schema", schema);
    }

    private static JsonObject reference(String name) {
        return new JsonObject().put("$ref", "#/components/" + name);
    }
}
