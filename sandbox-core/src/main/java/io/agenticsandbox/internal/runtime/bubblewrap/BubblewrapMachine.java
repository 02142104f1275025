package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.IdRange;
import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.ProcessUsage;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.SpareUsers;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.cgroup.Cgroup;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** A bwrap process whose standard streams are the channel. */
record BubblewrapMachine(Agent agent, Process process, Cgroup cgroup, Path tmp, Optional<IdRange> ids, Past past)
        implements Machine {
    private static final int KEPT_ERRORS = 2000;

    /** Made inside the start, so that a failure to make it also removes the cgroup. */
    interface Command {
        ProcessBuilder make() throws IOException, InterruptedException;
    }

    static BubblewrapMachine start(
            Command command, Cgroup cgroup, AgentLaunch launch, Path tmp, Optional<IdRange> ids, Past past)
            throws IOException, InterruptedException {
        Process process = null;
        try {
            Process started = Programs.start(command.make());
            process = started;
            OutputTail errors = new OutputTail(KEPT_ERRORS);
            errors.follow(started.getErrorStream());
            Connection connection =
                    new Connection(started.getInputStream(), started.getOutputStream(), () -> killInit(started));
            return new BubblewrapMachine(launch.connect(connection, errors), started, cgroup, tmp, ids, past);
        } catch (IOException | InterruptedException | RuntimeException e) {
            if (process != null) {
                awaitEnd(process);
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
        awaitEnd(process);
        cgroup.remove();
    }

    /**
     * Kills the sandbox's PID 1, below the wrappers that each have one child. They then end only after the kernel has
     * ended all else in the sandbox, so their end means that nothing writes to the disk any more.
     */
    private static void killInit(Process wrapper) {
        if (!wrapper.isAlive()) {
            return;
        }
        String pid = Long.toString(wrapper.pid());
        while (!Platform.kernelFile(Path.of("/proc", pid, "status"))
                .lines()
                .anyMatch(line -> line.matches("NSpid:.*\\d\\s+1"))) {
            String child = Platform.kernelFile(Path.of("/proc", pid, "task", pid, "children"));
            if (!child.matches("\\d+")) {
                break;
            }
            pid = child;
        }
        ProcessHandle.of(Long.parseLong(pid)).ifPresent(ProcessHandle::destroyForcibly);
    }

    private static void awaitEnd(Process process) throws InterruptedException {
        if (!process.waitFor(5, TimeUnit.SECONDS)) {
            process.toHandle().destroyForcibly();
        }
    }
}
