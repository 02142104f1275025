package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Snapshot;
import io.agenticsandbox.internal.system.Folders;
import java.io.IOException;
import java.nio.file.Path;

/** A folder with a machine's state and its disk. */
record VmSnapshot(Blueprint blueprint, Path folder, boolean isTemplate) implements Snapshot {
    @Override
    public Disk newDisk() throws IOException, InterruptedException {
        return VmDisk.copyOf(this);
    }

    @Override
    public void delete() throws IOException, InterruptedException {
        Folders.delete(folder);
    }
}
