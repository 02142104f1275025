package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.internal.image.Form;
import java.io.IOException;

/** One way of isolating sandboxes, working for one server. */
public interface SandboxRuntime {
    /** Finds out whether it works here, under a deadline. The other methods need a usable report first. */
    RuntimeReport probe() throws InterruptedException;

    /** The form in which it takes images. */
    Form imageForm();

    /** Waits for what sandboxes of this shape need, or throws {@code not_ready}. Quick once it has returned. */
    void prepare(Shape shape) throws IOException, InterruptedException;

    Disk createDisk(Shape shape) throws IOException, InterruptedException;

    /** Removes all that it made for its server outside the server's folder. Needs no probe. */
    void sweep() throws IOException, InterruptedException;
}
