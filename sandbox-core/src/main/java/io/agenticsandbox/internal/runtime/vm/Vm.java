package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.internal.agent.channel.Connection;
import java.io.IOException;
import java.nio.file.Path;

/** One monitor's running guest. */
public interface Vm {
    VmmProcess monitor();

    /** A new stream to the agent. */
    Connection connect() throws IOException, InterruptedException;

    void pause() throws IOException, InterruptedException;

    /** Writes all but the disks of a paused guest into a folder. */
    void save(Path folder) throws IOException, InterruptedException;

    void resume() throws IOException, InterruptedException;
}
