package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;

/** A bwrap process whose standard streams are the channel. */
record BwrapProcess(Process process) implements SandboxProcess {
    private static final int KEPT_ERRORS = 2000;

    @Override
    public long pid() {
        return process.pid();
    }

    @Override
    public Agent connect(AgentLaunch launch) throws IOException, InterruptedException {
        OutputTail errors = new OutputTail(KEPT_ERRORS);
        errors.follow(process.getErrorStream());
        return launch.connect(
                new Connection(process.getInputStream(), process.getOutputStream(), () -> killInit(process)), errors);
    }

    @Override
    public void awaitEnd() throws InterruptedException {
        if (!process.waitFor(MAX_END_TIME.toMillis(), TimeUnit.MILLISECONDS)) {
            process.toHandle().destroyForcibly();
        }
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
}
