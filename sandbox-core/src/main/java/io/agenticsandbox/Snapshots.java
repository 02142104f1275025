package io.agenticsandbox;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Saved states that outlast their sandboxes. {@link SandboxOptions#withOrigin} takes a snapshot's id. Each counts
 * toward its tenant's limits as a stopped sandbox does.
 */
public interface Snapshots {
    /** A snapshot. The source is the id of the sandbox that the snapshot was taken from. */
    record Info(String id, Optional<String> name, String source, Instant createdAt) {}

    /** Saves the state that a copy of the sandbox would get. Fails with {@code conflict} if the name is in use. */
    Info create(String sandbox, Optional<String> name) throws InterruptedException;

    /** Lists the snapshots, oldest first. */
    List<Info> list();

    /** Finds a snapshot by id or name. */
    Info get(String reference) throws InterruptedException;

    /** Deletes a snapshot. Sandboxes that started from it keep running. */
    void delete(String reference) throws InterruptedException;
}
