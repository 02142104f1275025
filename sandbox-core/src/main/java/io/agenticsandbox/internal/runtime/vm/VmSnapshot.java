package io.agenticsandbox.internal.runtime.vm;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Snapshot;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A folder with a machine's state and its disk. */
record VmSnapshot(VmConfig vmConfig, Path folder, boolean isTemplate) implements Snapshot {
    private static final String FINGERPRINT = "fingerprint";

    @Override
    public String name() {
        return String.valueOf(folder.getFileName());
    }

    @Override
    public Disk newDisk() throws IOException, InterruptedException {
        return VmDisk.copyOf(this);
    }

    /** A template has its fingerprint in its name. */
    @Override
    public boolean keepsMemory() {
        try {
            return isTemplate || Files.readString(folder.resolve(FINGERPRINT)).equals(vmConfig.fingerprint());
        } catch (IOException unknown) {
            return false;
        }
    }

    @Override
    public void delete() throws IOException, InterruptedException {
        Folders.delete(folder);
    }

    void seal() throws IOException {
        Files.writeString(folder.resolve(FINGERPRINT), vmConfig.fingerprint());
    }
}
