package io.agenticsandbox.server.rest;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.schema.Route;
import io.agenticsandbox.server.web.BodyBudget;
import io.agenticsandbox.server.web.Query;
import io.agenticsandbox.server.web.RequestBody;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/**
 * Finds a request's route, decodes the arguments, and writes the handler's result. Every failure gets an error code.
 */
public final class RestApi {
    private static final int MAX_BODY_BYTES = 32 << 20;

    private final Sandboxes sandboxes;
    private final BodyBudget bodies;
    private final Map<Route, Handlers.Handler> routes = new LinkedHashMap<>();

    public RestApi(Sandboxes sandboxes, Settings settings, BodyBudget bodies) {
        this.bodies = bodies;
        this.sandboxes = sandboxes;
        RestSchema schema = new RestSchema();
        Handlers handlers = new Handlers();
        ServerRoutes.addTo(handlers, sandboxes, schema);
        SandboxRoutes.addTo(handlers);
        new ToolRoutes(settings).addTo(handlers);
        FileRoutes.addTo(handlers);
        PathRoutes.addTo(handlers);
        new TerminalRoutes().addTo(handlers);
        StorageRoutes.addTo(handlers);
        EventRoutes.addTo(handlers);
        SecretRoutes.addTo(handlers);
        AdminRoutes.addTo(handlers, sandboxes);
        new StreamRoute(sandboxes, schema).addTo(handlers);
        schema.routes().forEach(route -> routes.put(route, handlers.of(route)));
    }

    public void serve(
            HttpServletRequest request,
            HttpServletResponse response,
            SessionOptions options,
            BooleanSupplier stillAllowed)
            throws IOException {
        String path = requireNonNullElse(request.getPathInfo(), "/").replaceFirst("(?<=.)/$", "");
        List<Route> here = routes.keySet().stream()
                .filter(route -> route.match(path).isPresent())
                .toList();
        Optional<Route> route = here.stream()
                .filter(one -> one.method().equals(request.getMethod()))
                .findFirst();
        if (here.isEmpty()) {
            Responses.json(
                    response,
                    404,
                    RestErrors.body(
                            NOT_FOUND, "There is no such route. " + RestSchema.ROOT + "/openapi.json lists them."));
        } else if (route.isEmpty()) {
            response.setHeader("Allow", here.stream().map(Route::method).collect(Collectors.joining(", ")));
            Responses.json(
                    response,
                    405,
                    RestErrors.body(UNSUPPORTED, "This path takes " + response.getHeader("Allow") + "."));
        } else {
            try (Session session = sandboxes.session(options);
                    RequestBody body = bodies.newBody()) {
                RestCall call = new RestCall(
                        request,
                        response,
                        options,
                        session,
                        route.get().match(path).orElseThrow(),
                        arguments(route.get(), request, body),
                        body,
                        stillAllowed);
                response.setStatus(route.get().status());
                Object result = requireNonNull(routes.get(route.get())).handle(call);
                if (result != null) {
                    Responses.jsonBytes(response, route.get().status(), RestJson.bytes(result));
                }
            } catch (InterruptedException e) {
                refuse(response, new SandboxException(NOT_READY, "The server is shutting down. Connect again."));
            } catch (RuntimeException | OutOfMemoryError e) {
                refuse(response, RestErrors.coded(e));
            }
        }
    }

    /**
     * Writes an error. If the response has started, aborts the connection so that the client sees it is incomplete.
     */
    private static void refuse(HttpServletResponse response, SandboxException refusal) throws IOException {
        if (response.isCommitted()) {
            response.sendError(-1);
            return;
        }
        response.reset();
        Responses.json(
                response, RestErrors.statusOf(refusal.code()), RestErrors.body(refusal.code(), refusal.getMessage()));
    }

    private static JsonObject arguments(Route route, HttpServletRequest request, RequestBody body) throws IOException {
        Map<String, List<String>> query = Query.of(request);
        query.remove("namespace");
        JsonObject arguments = route.decodeQuery(query);
        if (!route.takesArguments()) {
            return arguments;
        }
        body.readWhole(request, MAX_BODY_BYTES);
        Object parsed;
        try {
            parsed = body.open().read() < 0 ? null : Json.parse(Json.parser(body.open()));
        } catch (IOException e) {
            throw new InvalidValueException("The body is not valid JSON ("
                    + String.valueOf(e.getMessage()).lines().findFirst().orElse("") + "). Send one object.");
        }
        return arguments.putAll(route.decodeBody(parsed));
    }
}
