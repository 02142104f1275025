package io.agenticsandbox.server.rest;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.schema.Route;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Maps route ids to handlers. */
final class Handlers {
    /**
     * Returns the response for {@link RestJson}, or null if there is no body or the handler has already written it.
     */
    interface Handler {
        @Nullable
        Object handle(RestCall call) throws IOException, InterruptedException;
    }

    interface Action {
        void run(RestCall call) throws IOException, InterruptedException;
    }

    private final Map<String, Handler> byId = new HashMap<>();

    void gives(String id, Handler handler) {
        byId.put(id, handler);
    }

    void does(String id, Action action) {
        byId.put(id, call -> {
            action.run(call);
            return null;
        });
    }

    Handler of(Route route) {
        return requireNonNull(byId.get(route.id()), route.id());
    }
}
