package io.agenticsandbox;

import java.net.URI;
import java.time.Instant;
import java.util.List;

/** URLs to which a tenant's events are posted, signed as Standard Webhooks describes. */
public interface Webhooks {
    /** With no types, it gets every event. */
    record Info(String id, URI url, List<String> types, Instant createdAt) {}

    /** The secret is the key of the signatures. */
    record Created(Info info, SecretValue secret) {}

    Created create(URI url, List<String> types);

    List<Info> list();

    void delete(String id);
}
