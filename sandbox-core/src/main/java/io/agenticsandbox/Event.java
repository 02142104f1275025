package io.agenticsandbox;

import io.agenticsandbox.schema.JsonObject;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;

/**
 * Something that happened, or an entry of a sandbox's log.
 *
 * @param id rises from one event to the next, across restarts too
 * @param details JSON values by name, which depend on the type
 */
public record Event(
        long id, Instant time, String type, String tenant, Optional<String> sandbox, Map<String, Object> details) {
    /** As it is written in logs and sent to clients. */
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
