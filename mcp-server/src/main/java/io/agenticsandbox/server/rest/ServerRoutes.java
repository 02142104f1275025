package io.agenticsandbox.server.rest;

import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.server.mcp.Product;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Routes about the server itself. */
final class ServerRoutes {
    record Server(
            String version,
            String tenant,
            boolean draining,
            @Nullable String sandbox) {}

    record DrainRequest(@Nullable String timeout) {}

    record Drain(boolean draining, int calls) {}

    private ServerRoutes() {}

    static void addTo(Handlers routes, Sandboxes sandboxes, RestSchema schema) {
        routes.gives(
                "getServer",
                call -> new Server(
                        Product.version(),
                        sandboxes.tenantOf(call.options()).name(),
                        sandboxes.isDraining(),
                        call.options().insideOf().orElse(null)));
        routes.gives("getOpenApi", call -> schema.openApi());
        routes.gives("getSpecSchema", call -> RestSchema.spec());
        routes.gives("drain", call -> {
            call.requireOperator("Draining");
            Duration timeout = RestCall.waitTime(call.bind(DrainRequest.class).timeout(), Duration.ZERO);
            sandboxes.setDraining(true);
            return new Drain(true, sandboxes.awaitCalls(timeout));
        });
        routes.does("endDrain", call -> {
            call.requireOperator("Draining");
            sandboxes.setDraining(false);
        });
    }
}
