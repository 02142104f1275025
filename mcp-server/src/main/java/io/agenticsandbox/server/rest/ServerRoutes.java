package io.agenticsandbox.server.rest;

import static io.agenticsandbox.ErrorCode.DENIED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.server.mcp.Product;
import java.time.Duration;

/** The server itself. */
final class ServerRoutes {
    private ServerRoutes() {}

    static void addTo(Handlers routes, Sandboxes sandboxes, RestSchema schema) {
        routes.gives(
                "getServer",
                call -> new JsonObject()
                        .put("version", Product.version())
                        .put("tenant", sandboxes.tenantOf(call.options()).name())
                        .put("draining", sandboxes.isDraining())
                        .put("sandbox", call.options().insideOf().orElse(null)));
        routes.gives("getOpenApi", call -> schema.openApi());
        routes.gives("getSpecSchema", call -> RestSchema.spec());
        routes.gives("drain", call -> {
            requireOperator(call);
            Duration patience = call.patience(Duration.ZERO);
            sandboxes.setDraining(true);
            return new JsonObject().put("draining", true).put("calls", sandboxes.awaitCalls(patience));
        });
        routes.does("endDrain", call -> {
            requireOperator(call);
            sandboxes.setDraining(false);
        });
    }

    private static void requireOperator(RestCall call) {
        if (!call.options().tenant().isOperator()
                || call.options().insideOf().isPresent()
                || !call.options().namespace().isEmpty()) {
            throw new SandboxException(
                    DENIED, "Draining concerns every tenant, so it needs the operator's token and no namespace.");
        }
    }
}
