package io.agenticsandbox;

import java.net.URI;
import java.time.Instant;
import java.util.List;
import java.util.Set;

/** URLs to which a tenant's events are posted, signed as Standard Webhooks describes. */
public interface Webhooks {
    /** With no types, it gets every event. */
    record Info(String id, URI url, List<String> types, Instant createdAt) {}

    /** The secret is the key of the signatures. */
    record Created(Info info, SecretValue secret) {}

    Created create(URI url, List<String> types);

    List<Info> list();

    void delete(String id);

    /** The ids of those that get no events, because the token that made or last enabled them is revoked. */
    default Set<String> disabled() {
        return Set.of();
    }

    /** Makes a webhook get events until the caller's token is revoked. Its secret stays the same. */
    default Info enable(String id) {
        throw new SandboxException(ErrorCode.UNSUPPORTED, "These webhooks cannot be enabled.");
    }
}
