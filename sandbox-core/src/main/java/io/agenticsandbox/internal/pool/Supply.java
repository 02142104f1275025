package io.agenticsandbox.internal.pool;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.internal.runtime.Shape;
import java.nio.file.Path;
import java.util.Optional;

/** Where new sandboxes come from. */
public interface Supply extends AutoCloseable {
    /** Waits for a runtime and the shape's image, or says what is missing. */
    void prepare(Shape shape) throws InterruptedException;

    /** A sandbox that nobody has used. It waits through an interrupt. */
    Started take(Shape shape);

    /** A place in the server's folder for a file that is to go with the server. */
    Path newFile();

    /** Empty until a runtime has been chosen. */
    Optional<RuntimeKind> kind();

    @Override
    void close();
}
