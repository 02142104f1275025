package io.agenticsandbox;

import java.time.Duration;
import java.util.Optional;

/** Events in their order. One whose reader falls far behind ends, and can be opened again from its last id. */
public interface Feed extends AutoCloseable {
    /** Empty if none came in time, or if it has ended. */
    Optional<Event> next(Duration patience) throws InterruptedException;

    boolean hasEnded();

    @Override
    void close();
}
