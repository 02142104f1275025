package io.agenticsandbox;

import java.net.URI;
import java.time.Instant;
import java.util.List;
import java.util.Set;

/** URLs to which a tenant's events are posted, signed as Standard Webhooks describes. */
public interface Webhooks {
    /** A webhook. An empty list of types subscribes it to every event. */
    record Info(String id, URI url, List<String> types, Instant createdAt) {}

    /** A new webhook, with the secret key that signs its events. */
    record Created(Info info, SecretValue secret) {}

    Created create(URI url, List<String> types);

    List<Info> list();

    void delete(String id);

    /**
     * Returns the ids of webhooks that get no events because the token that created or last enabled them is revoked.
     */
    default Set<String> disabled() {
        return Set.of();
    }

    /** Makes a webhook get events until the caller's token is revoked. Its secret stays the same. */
    default Info enable(String id) {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "These webhooks cannot be enabled.");
    }
}
