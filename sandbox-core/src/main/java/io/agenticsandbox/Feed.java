package io.agenticsandbox;

import java.time.Duration;
import java.util.Optional;

/** An ordered stream of events. A feed ends if its reader falls far behind, and can be reopened from the last id. */
public interface Feed extends AutoCloseable {
    /** Returns the next event, or empty if none arrives in time or the feed has ended. */
    Optional<Event> next(Duration patience) throws InterruptedException;

    boolean hasEnded();

    @Override
    void close();
}
