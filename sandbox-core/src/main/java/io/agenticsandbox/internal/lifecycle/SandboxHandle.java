package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.storage.state.ArchiveState;
import io.agenticsandbox.internal.storage.state.ArchiveWriter;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.internal.storage.state.VmSnapshotState;
import java.net.URI;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** One hold on a sandbox. Starts the machine when needed, and collects notices for the holder. */
public final class SandboxHandle implements AutoCloseable {
    private static final int MAX_PENDING_NOTICES = 4;

    /** An operation on the running machine. */
    public interface Step<T> {
        T on(RunningMachine running) throws InterruptedException;
    }

    private final Environment env;
    private final MachineStarter starter;
    private final SandboxController sandbox;
    private final SandboxMachine machine;
    private final Set<String> notices = Collections.synchronizedSet(new LinkedHashSet<>());
    private final AtomicBoolean isReleased = new AtomicBoolean();
    private volatile boolean hasCreated;
    private volatile boolean wereNoticesRead;

    SandboxHandle(Environment env, MachineStarter starter, SandboxController held) {
        this.env = env;
        this.starter = starter;
        this.sandbox = held;
        this.machine = held.machine;
    }

    public SandboxController sandbox() {
        return sandbox;
    }

    /** Returns this handle's notices as a set that the holder may add to. */
    public Set<String> notices() {
        return notices;
    }

    /** Returns this handle's notices, and those that earlier holders left unread. */
    public List<String> readNotices() {
        wereNoticesRead = true;
        for (String notice = sandbox.pendingNotices.poll(); notice != null; notice = sandbox.pendingNotices.poll()) {
            notices.add(notice);
        }
        notices.addAll(sandbox.account().takeNotices());
        return List.copyOf(notices);
    }

    /** Whether this handle made the sandbox's first start. */
    public boolean created() {
        return hasCreated;
    }

    public RunningMachine running() throws InterruptedException {
        return exclusively(running -> running);
    }

    /** Runs a caller's request. No state is saved while it runs. */
    public <T> T call(Step<T> step) throws InterruptedException {
        return call(step, false);
    }

    /** Like {@link #call}, for a request that may change files, so that an undo can revert it. */
    public <T> T change(Step<T> step) throws InterruptedException {
        return call(step, true);
    }

    /** True once after the sandbox's variables were lost. */
    public boolean takeStateLost() {
        return machine.stateLost.getAndSet(false);
    }

    /** Keeps the sandbox from being idle while a background process runs. */
    public void watchProcesses() {
        ProcessWatch.ensure(sandbox);
    }

    public URI expose(int port) {
        return sandbox.ports().expose(port, starter.accessTo(sandbox));
    }

    /**
     * Saves the state for a machine of this configuration. The caller releases the state, as with the next two
     * methods.
     */
    public SavedState saveState(MachineConfig wanted) throws InterruptedException {
        SavedState saved = betweenCalls(running -> {
            Optional<SavedState> snapshot = wanted.equals(sandbox.config())
                    ? VmSnapshotState.of(
                            running.machine(),
                            env.provider(),
                            sandbox.config(),
                            sandbox.workspace().baseline())
                    : Optional.empty();
            return snapshot.isPresent()
                    ? snapshot.get()
                    : sandbox.archives.save(sandbox.archiveSource(running), ArchiveWriter.Content.FILES_AND_VARIABLES);
        });
        notices.addAll(saved.losses());
        return saved;
    }

    /** Reuses a recent saved state, so that many copies of an unchanged sandbox need only one save. */
    public SavedState recentState() throws InterruptedException {
        return betweenCalls(running -> {
            Optional<SavedState> recent =
                    sandbox.activity.isWatched() || sandbox.spec().startCommand() != null
                            ? Optional.empty()
                            : sandbox.savedStates.shareRecent();
            if (recent.isPresent()) {
                return recent.get();
            }
            SavedState fresh = saveState(sandbox.config());
            sandbox.savedStates.rememberRecent(fresh);
            return fresh;
        });
    }

    public SavedState checkpointState(String name) {
        return sandbox.checkpointState(name);
    }

    public ArchiveState saveFiles(ArchiveWriter.Content content) throws InterruptedException {
        ArchiveState saved = call(running -> sandbox.archives.save(sandbox.archiveSource(running), content));
        notices.addAll(saved.losses());
        return saved;
    }

    /** Runs a step while no call is running. New calls wait for the step. */
    <T> T betweenCalls(Step<T> step) throws InterruptedException {
        return exclusively(running -> {
            if (machine.calls.get() > 0) {
                throw new SandboxException(
                        CONFLICT,
                        "State is taken and restored between calls, and a call is running in that sandbox. Wait for it."
                                + " From inside, run in the background or inherit files.");
            }
            return step.on(running);
        });
    }

    void restore(SavedState saved) throws InterruptedException {
        betweenCalls(old -> {
            sandbox.undo.update(old, notices::add);
            replace(saved);
            sandbox.undo.markOutdated();
            return old;
        });
        sandbox.undo.updateInBackground();
    }

    /** Replaces the machine with one in the saved state. Must run inside {@link #betweenCalls}. */
    void replace(SavedState saved) throws InterruptedException {
        sandbox.savedStates.forgetRecent();
        starter.replace(sandbox, saved, notices::add);
        runStartCommand();
        notices.addAll(saved.losses());
    }

    /** The caller holds the machine lock. */
    void start(@Nullable SavedState origin) throws InterruptedException {
        boolean isFirst = !sandbox.status().hasStarted();
        starter.start(sandbox, origin, notices::add);
        if (isFirst) {
            hasCreated = true;
            env.gateway().bypassWarning().ifPresent(notices::add);
        }
        openPorts();
        runStartCommand();
    }

    @Override
    public void close() {
        if (isReleased.compareAndSet(false, true)) {
            if (!wereNoticesRead) {
                notices.stream()
                        .limit(Math.max(0, MAX_PENDING_NOTICES - sandbox.pendingNotices.size()))
                        .forEach(sandbox.pendingNotices::add);
            }
            sandbox.release();
        }
    }

    private <T> T call(Step<T> step, boolean changesFiles) throws InterruptedException {
        RunningMachine running = exclusively(current -> {
            if (changesFiles) {
                sandbox.undo.update(current, notices::add);
            }
            machine.calls.incrementAndGet();
            sandbox.savedStates.forgetRecent();
            return current;
        });
        try {
            sandbox.buckets.refresh(running.agent(), notices::add);
            T result = step.on(running);
            if (changesFiles) {
                sandbox.buckets.writeBack(running.agent(), notices::add);
            }
            return result;
        } finally {
            if (changesFiles) {
                sandbox.undo.markOutdated();
            }
            machine.calls.decrementAndGet();
            sandbox.undo.updateInBackground();
        }
    }

    private <T> T exclusively(Step<T> step) throws InterruptedException {
        if (isReleased.get()) {
            throw new IllegalStateException("This Sandbox was closed. Acquire it again.");
        }
        if (machine.running().isEmpty()) {
            sandbox.requireUsable();
            starter.prepare(sandbox);
        }
        machine.lock.lockInterruptibly();
        try {
            sandbox.requireUsable();
            if (machine.running().isEmpty()) {
                start(null);
            }
            return step.on(machine.current().orElseThrow());
        } finally {
            machine.lock.unlock();
        }
    }

    /**
     * Runs the start command. The agent does nothing if the command is still running, as it is after a snapshot. A
     * failure leaves the sandbox usable.
     */
    private void runStartCommand() throws InterruptedException {
        String command = sandbox.spec().startCommand();
        if (command == null) {
            return;
        }
        try {
            RunningMachine running = machine.current().orElseThrow();
            sandbox.buckets.refresh(running.agent(), notices::add);
            sandbox.events()
                    .identifiedCall(
                            null, "on_start", command, callId -> running.runs().runAtStart(command, callId));
            ProcessWatch.followStartCommand(sandbox, running);
        } catch (SandboxException e) {
            notices.add("The sandbox's onStart command did not start: " + e.getMessage());
        }
    }

    private void openPorts() {
        Set<Integer> ports = new TreeSet<>(sandbox.spec().ingress());
        ports.addAll(sandbox.parent() == null ? env.settings().network().ingressPorts() : List.of());
        ports.removeAll(sandbox.ports().urls().keySet());
        if (!sandbox.spec().ephemeral() && sandbox.rights().holds(Rights.EXPOSE_PORTS)) {
            ports.forEach(port -> notices.add("Port " + port + " is open to the user at " + expose(port)));
        }
    }
}
