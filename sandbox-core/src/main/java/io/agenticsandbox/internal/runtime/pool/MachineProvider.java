package io.agenticsandbox.internal.runtime.pool;

import io.agenticsandbox.Isolation;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Statistics;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import java.io.IOException;
import java.util.List;
import java.util.Optional;

/** Provides machines for new sandboxes, and reopens those of earlier servers. */
public interface MachineProvider extends AutoCloseable {
    /** The configuration with its runtime filled in, or a refusal that says what is missing. */
    MachineConfig resolve(MachineConfig config) throws InterruptedException;

    /** A resolved configuration with its image's version filled in. An image that cannot be found is left to {@link #prepare}. */
    MachineConfig pin(MachineConfig config) throws InterruptedException;

    /** Why sandboxes on this runtime may not use root. Empty if they may, or if the runtime has not been used yet. */
    String rootRefusal(RuntimeKind runtime);

    /** Waits for the configuration's runtime and image, or says what is missing. */
    void prepare(MachineConfig config) throws InterruptedException;

    /** A {@link #take} of this configuration is likely to follow at once. */
    default void expectTake(MachineConfig config) {}

    /** Returns an unused sandbox of a prepared configuration. Waits uninterruptibly. */
    StartedMachine take(MachineConfig config);

    /** The runtime of a prepared configuration, and the configuration as that knows it. */
    Place placeOf(MachineConfig config);

    /** A runtime with a configuration that names it. */
    record Place(SandboxRuntime runtime, MachineConfig config) {}

    /** Removes a stored disk, volume or state. */
    void erase(String name, RuntimeKind runtime) throws IOException, InterruptedException;

    /** Returns true once all of another server's machines have ended, or false if it is alive or cannot be swept. */
    boolean awaitEndOf(String server) throws InterruptedException;

    /** Returns the server's folder, which is created on first use. */
    ServerFolder folder();

    /** Empty until a runtime has been chosen. */
    Optional<RuntimeKind> kind();

    /** The isolation that this runtime provides on this host, or its minimum until it has been used. */
    Isolation isolationOf(RuntimeKind runtime);

    /** Whether this runtime's machines can run on without a server. */
    boolean outlastsServers(RuntimeKind runtime);

    /** Keeps {@code count} sandboxes of this configuration in the pool. */
    void warm(MachineConfig config, int count) throws InterruptedException;

    /** A caller has run JavaScript, so pooled sandboxes should have Node up for a while. */
    default void noteJavaScriptUse() {}

    List<Statistics.Pool> pools();

    @Override
    void close();
}
