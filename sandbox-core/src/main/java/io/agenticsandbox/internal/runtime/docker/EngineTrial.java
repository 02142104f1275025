package io.agenticsandbox.internal.runtime.docker;

import static java.util.Objects.requireNonNull;

import com.github.dockerjava.api.model.Info;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.RuntimeContext;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Finds out whether an engine that answers can also start a confined container. */
final class EngineTrial {
    private EngineTrial() {}

    /** The engine of Ubuntu's snap refuses to run any program under no-new-privileges. */
    static boolean isSnap(Info engine) {
        return String.valueOf(engine.getDockerRootDir()).startsWith("/var/snap/");
    }

    /** Needs the base image. A success is remembered, because the trial would add half a second to every server's start. */
    static void runOnce(SandboxRuntime runtime, RuntimeContext context, Info engine, String address, boolean repeats)
            throws IOException, InterruptedException {
        String identity = String.join(
                " ",
                address,
                engine.getServerVersion(),
                engine.getKernelVersion(),
                String.valueOf(engine.getSecurityOptions()),
                engine.getDockerRootDir());
        Path passed = context.settings().cacheDir().resolve("engine-trials").resolve(Ids.fingerprint(identity));
        if (Files.exists(passed) && !repeats) {
            return;
        }
        Files.deleteIfExists(passed);
        Disk disk = runtime.createDisk(MachineConfig.defaultOf(context.settings())
                .withImage(Settings.BASE_IMAGE)
                .withMounts(false)
                .withGpu(false));
        try {
            disk.start().destroy();
        } finally {
            StartedMachine.delete(disk);
        }
        Folders.createPrivate(requireNonNull(passed.getParent()));
        Files.write(passed, new byte[0]);
    }
}
