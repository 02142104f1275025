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

/** Where sandboxes come from, and where those of earlier servers are found again. */
public interface MachineProvider extends AutoCloseable {
    /** The configuration with its runtime filled in, or a refusal that says what is missing. */
    MachineConfig resolve(MachineConfig config) throws InterruptedException;

    /** A resolved configuration with its image's version filled in. An image that cannot be found is left to {@link #prepare}. */
    MachineConfig pin(MachineConfig config) throws InterruptedException;

    /** Why no sandbox on this runtime may use root. Nothing if they may, or until the runtime has been used. */
    String rootRefusal(RuntimeKind runtime);

    /** Waits for the configuration's runtime and image, or says what is missing. */
    void prepare(MachineConfig config) throws InterruptedException;

    /** A {@link #take} of this configuration is likely to follow at once. */
    default void expectTake(MachineConfig config) {}

    /** A sandbox of a prepared configuration that nobody has used. It waits through an interrupt. */
    StartedMachine take(MachineConfig config);

    /** The runtime of a prepared configuration, and the configuration as that knows it. */
    Place placeOf(MachineConfig config);

    /** A runtime with a configuration that names it. */
    record Place(SandboxRuntime runtime, MachineConfig config) {}

    /** Removes a stored disk, volume or state. */
    void erase(String name, RuntimeKind runtime) throws IOException, InterruptedException;

    /** True once nothing of another server runs any more. False if it lives, or cannot be swept. */
    boolean awaitEndOf(String server) throws InterruptedException;

    /** Made at the first need. */
    ServerFolder folder();

    /** Empty until a runtime has been chosen. */
    Optional<RuntimeKind> kind();

    /** What this runtime gives here, or its least until it has been used. */
    Isolation isolationOf(RuntimeKind runtime);

    /** Whether this runtime's machines can run on without a server. */
    boolean outlastsServers(RuntimeKind runtime);

    /** Keeps so many sandboxes of this configuration waiting. */
    void warm(MachineConfig config, int count) throws InterruptedException;

    /** A caller has run JavaScript, so pooled sandboxes should have Node up for a while. */
    default void noteJavaScriptUse() {}

    List<Statistics.Pool> pools();

    @Override
    void close();
}
