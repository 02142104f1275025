package io.agenticsandbox;

import java.time.Instant;
import java.util.List;
import java.util.Optional;

/**
 * Saved states that outlast their sandboxes. {@link SandboxOptions#withOrigin} takes a snapshot's id. Each counts toward its
 * tenant's limits as a stopped sandbox does.
 */
public interface Snapshots {
    /** The source is the id of the sandbox that it was taken from. */
    record Info(String id, Optional<String> name, String source, Instant createdAt) {}

    /** Saves what a copy of the sandbox would get. A name that is in use is a conflict. */
    Info create(String sandbox, Optional<String> name) throws InterruptedException;

    /** Oldest first. */
    List<Info> list();

    /** By its id or name. */
    Info get(String reference) throws InterruptedException;

    /** Sandboxes that started from it go on. */
    void delete(String reference) throws InterruptedException;
}
