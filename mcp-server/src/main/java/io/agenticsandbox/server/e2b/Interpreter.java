package io.agenticsandbox.server.e2b;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.util.function.BooleanSupplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The routes of E2B's code interpreter. */
record Interpreter(E2bCall call, Sandbox sandbox, Duration maxTime, BooleanSupplier stillAllowed) {
    private static final Pattern CONTEXT_PATH = Pattern.compile("/contexts/([^/]+)(/restart)?");

    void serve() throws IOException, InterruptedException {
        Contexts contexts = new Contexts(sandbox);
        Matcher one = CONTEXT_PATH.matcher(call.request().getRequestURI());
        switch (call.request().getMethod() + " "
                + (one.matches()
                        ? one.replaceFirst("/contexts/ID$2")
                        : call.request().getRequestURI())) {
            case "POST /execute" -> execute(call.json(), contexts);
            case "POST /contexts" ->
                call.answer(200, contexts.create(call.json()).asJson());
            case "GET /contexts" ->
                call.answer(
                        200,
                        contexts.list().stream().map(Contexts.Context::asJson).toList());
            case "POST /contexts/ID/restart" -> contexts.restart(contexts.find(idIn(one)));
            case "DELETE /contexts/ID" -> contexts.remove(contexts.find(idIn(one)));
            default -> throw E2bException.unsupported("This route");
        }
    }

    private void execute(JsonObject request, Contexts contexts) throws IOException, InterruptedException {
        if (request.has("context_id") && request.has("language")) {
            throw new E2bException(400, "Pass context_id or language, not both.");
        }
        Contexts.Context context = request.has("context_id")
                ? contexts.find(request.text("context_id"))
                : Contexts.defaultOf(request.string("language"));
        new Execution(call.response(), stillAllowed)
                .run(
                        sandbox,
                        context.work(request.text("code"))
                                .withEnv(request.stringMap("env_vars"))
                                .withTimeout(maxTime));
    }

    private static String idIn(Matcher path) {
        return path.reset().matches() ? path.group(1) : "";
    }
}
