package io.agenticsandbox.internal.runtime.bubblewrap;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.runtime.AgentLaunch;
import io.agenticsandbox.internal.runtime.vm.Sockets;
import io.agenticsandbox.schema.JsonObject;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts sandboxes on one image by forking a Python that is already up, which is several times faster than bwrap and
 * two new Pythons. Its code is the guest's sandbox_fork_server. The process starts on first use, and restarts if it
 * has died. It exits when its standard input closes, and its sandboxes do not depend on it.
 */
final class ForkServer {
    private static final Logger LOG = LoggerFactory.getLogger(ForkServer.class);
    private static final Duration DEADLINE = Duration.ofSeconds(30);
    private static final Duration END_POLL_INTERVAL = Duration.ofMillis(2);
    private static final int KEPT_ERRORS = 2000;
    private static final String SOCKET = "/tmp/socket";

    private record Running(Process process, Path socket) {}

    private final ForkPlan plan;
    private final OutputTail errors = new OutputTail(KEPT_ERRORS);
    private final ReentrantLock starting = new ReentrantLock();
    private volatile @Nullable Running running;
    private volatile boolean hasWorked;
    private volatile boolean isUnusable;

    ForkServer(ForkPlan plan) {
        this.plan = plan;
    }

    ForkPlan plan() {
        return plan;
    }

    /** False once its first sandbox has failed, as on a host whose AppArmor gives rights to bwrap alone. */
    boolean isUsable() {
        return !isUnusable;
    }

    /** The request is {@link ForkPlan#request}. */
    SandboxProcess fork(JsonObject request, AgentLaunch launch) throws IOException, InterruptedException {
        Connection connection = Sockets.open(running(launch).socket());
        try {
            return new Forked(
                    ProcessHandle.of(readPid(connection.input()))
                            .orElseThrow(() -> new IOException("the fork ended at once")),
                    connection,
                    request);
        } catch (IOException | InterruptedException | RuntimeException e) {
            Duplex.closeQuietly(connection.closer());
            throw e;
        }
    }

    void reportFailure(IOException cause) {
        if (!hasWorked && !isUnusable) {
            isUnusable = true;
            LOG.info("Sandboxes start more slowly, because the fork server failed: {}", cause.getMessage());
        }
    }

    void close() {
        Running last = running;
        if (last != null) {
            Duplex.closeQuietly(last.process().getOutputStream());
        }
    }

    private Running running(AgentLaunch launch) throws IOException, InterruptedException {
        starting.lockInterruptibly();
        try {
            Running current = running;
            if (current == null || !current.process().isAlive()) {
                current = start(launch);
                running = current;
            }
            return current;
        } finally {
            starting.unlock();
        }
    }

    private Running start(AgentLaunch launch) throws IOException, InterruptedException {
        ProcessBuilder builder = new ProcessBuilder(plan.serverCommand()).directory(new File("/"));
        builder.environment().keySet().retainAll(Set.of("PATH"));
        Process process = Programs.start(builder);
        try {
            errors.follow(process.getErrorStream());
            JsonObject settings = new JsonObject()
                    .put("socket", SOCKET)
                    .put("tools", GuestLayout.TOOLS)
                    .put("modules", plan.modules())
                    .put(
                            "seccomp",
                            HexFormat.of()
                                    .formatHex(
                                            Files.readAllBytes(plan.launcher().seccompProgram())));
            process.getOutputStream().write(launch.forkServerBundle(settings));
            process.getOutputStream().flush();
            // The socket is in the fork server's private /tmp, so its path is short wherever the state folder is.
            return new Running(process, Path.of("/proc/" + readPid(process.getInputStream()) + "/root" + SOCKET));
        } catch (IOException e) {
            process.destroyForcibly();
            throw new IOException(e.getMessage() + " " + errors.text(), e);
        } catch (InterruptedException | RuntimeException e) {
            process.destroyForcibly();
            throw e;
        }
    }

    private static long readPid(InputStream input) throws IOException, InterruptedException {
        return Sockets.within(DEADLINE, "The fork server", () -> Long.parseLong(Sockets.readLine(input)));
    }

    /** A sandbox's supervisor. */
    private final class Forked implements SandboxProcess {
        private final ProcessHandle supervisor;
        private final Connection connection;
        private final JsonObject request;

        Forked(ProcessHandle supervisor, Connection connection, JsonObject request) {
            this.supervisor = supervisor;
            this.connection = connection;
            this.request = request;
        }

        @Override
        public long pid() {
            return supervisor.pid();
        }

        @Override
        public Agent connect(AgentLaunch launch) throws IOException, InterruptedException {
            Agent agent = launch.connectForked(connection, errors, request);
            hasWorked = true;
            return agent;
        }

        /** It polls, because the JDK's own wait for a process that is not its child takes 300 ms. */
        @Override
        public void awaitEnd() throws InterruptedException {
            long deadline = System.nanoTime() + MAX_END_TIME.toNanos();
            while (isRunning() && System.nanoTime() < deadline) {
                Thread.sleep(END_POLL_INTERVAL);
            }
            supervisor.destroyForcibly();
        }

        /** Treats a process with no command line as ended: it may stay a zombie if its fork server has died. */
        private boolean isRunning() {
            return supervisor.isAlive()
                    && !Platform.kernelFile(Path.of("/proc/" + pid() + "/cmdline"))
                            .isEmpty();
        }
    }
}
