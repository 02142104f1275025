package io.agenticsandbox;

import io.agenticsandbox.schema.JsonObject;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/**
 * A published event, or an entry in a sandbox's log.
 *
 * @param id increases with each event, even across restarts
 * @param details JSON values by name, which depend on the type
 */
public record Event(
        long id, Instant time, String type, String tenant, Optional<String> sandbox, Map<String, Object> details) {
    /** Returns the event in the form that is written to logs and sent to clients. */
    public Map<String, Object> asJson() {
        return new JsonObject()
                .put("id", id)
                .put("time", time.toString())
                .put("type", type)
                .put("tenant", tenant)
                .put("sandbox", sandbox.orElse(null))
                .putAll(JsonObject.of(details))
                .asMap();
    }
}
