package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.IdRange;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.ProcessUsage;
import io.agenticsandbox.internal.os.SpareUsers;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.cgroup.Cgroup;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** A sandbox in namespaces of its own, which bwrap or the fork server has made. */
record BubblewrapMachine(
        Agent agent,
        SandboxProcess process,
        Cgroup cgroup,
        Path tmp,
        Optional<IdRange> ids,
        Past past,
        Optional<String> mountedLayer)
        implements Machine {
    /** Runs inside the start, so that its failure also removes the cgroup. */
    interface Starter {
        SandboxProcess start() throws IOException, InterruptedException;
    }

    static BubblewrapMachine start(
            Starter starter,
            Cgroup cgroup,
            AgentLaunch launch,
            Path tmp,
            Optional<IdRange> ids,
            Past past,
            Optional<String> layer)
            throws IOException, InterruptedException {
        SandboxProcess process = null;
        try {
            process = starter.start();
            return new BubblewrapMachine(process.connect(launch), process, cgroup, tmp, ids, past, layer);
        } catch (IOException | InterruptedException | RuntimeException e) {
            if (process != null) {
                process.awaitEnd();
            }
            cgroup.remove();
            throw e;
        }
    }

    @Override
    public boolean lend(Path file, String name) throws IOException {
        if (Platform.isRoot() && ids.isPresent()) {
            // The sandbox's root can remove a file from /tmp only if its owner is one of the sandbox's users.
            SpareUsers.give(file, ids.get().first());
        }
        try {
            Files.createLink(tmp.resolve(name), Folders.readableByAll(file));
            return true;
        } catch (FileSystemException noHardLinksHere) {
            return false;
        }
    }

    @Override
    public Usage usage() throws IOException {
        return ProcessUsage.of(process.pid(), cgroup.memoryBytes());
    }

    @Override
    public void destroy() throws IOException, InterruptedException {
        agent.disconnect("it was stopped");
        process.awaitEnd();
        cgroup.remove();
    }
}
