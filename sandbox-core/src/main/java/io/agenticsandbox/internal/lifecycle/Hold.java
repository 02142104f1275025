package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.storage.state.ArchiveState;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.internal.storage.state.VmSnapshotState;
import io.agenticsandbox.internal.storage.workspace.Project;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** The registry's hold on one sandbox, which keeps its machine running and gathers what its holder should be told. */
final class Hold implements AutoCloseable {
    private static final int MAX_PENDING_NOTICES = 4;

    /** Something done with the running machine. */
    interface Step<T> {
        T on(Instance.Running running) throws InterruptedException;
    }

    final SandboxService service;
    final SandboxRecord record;
    final Set<String> notices = Collections.synchronizedSet(new LinkedHashSet<>());
    private final AtomicBoolean released = new AtomicBoolean();

    private volatile boolean created;
    private volatile boolean heard;

    private Hold(SandboxService service, SandboxRecord record) {
        this.service = service;
        this.record = record;
    }

    /** Takes over the registry's hold on a record, and makes sure that its machine runs. */
    static Hold open(SandboxService service, SandboxRecord held) throws InterruptedException {
        Hold hold = new Hold(service, held);
        try {
            hold.running();
            return hold;
        } catch (InterruptedException | RuntimeException e) {
            hold.close();
            throw e;
        }
    }

    /** Adds a new record and starts it, from a saved state if there is one. A failure leaves nothing. */
    static Hold create(SandboxService service, SandboxRecord born, @Nullable SavedState origin)
            throws InterruptedException {
        Registry registry = service.registry;
        service.prepare(born);
        Hold hold = new Hold(service, born);
        // Taken first, so that nobody who finds it by name can start it empty.
        born.instance.lock.lock();
        try {
            registry.locked(() -> registry.hold(registry.add(born)));
            try {
                hold.start(origin);
                return hold;
            } catch (InterruptedException | RuntimeException e) {
                try (hold) {
                    registry.delete(born, "could not be started");
                }
                throw e;
            }
        } finally {
            born.instance.lock.unlock();
        }
    }

    boolean created() {
        return created;
    }

    Instance.Running running() throws InterruptedException {
        return alone(running -> running);
    }

    /** A caller's request, during which no state is taken. */
    <T> T call(Step<T> step) throws InterruptedException {
        Instance.Running running = alone(current -> {
            record.calls.incrementAndGet();
            record.states.forgetRecent();
            return current;
        });
        try {
            return step.on(running);
        } finally {
            record.calls.decrementAndGet();
        }
    }

    /** A step that no call runs beside. New ones wait for it. */
    <T> T betweenCalls(Step<T> step) throws InterruptedException {
        return alone(running -> {
            if (record.calls.get() > 0) {
                throw new SandboxException(
                        CONFLICT,
                        "State is taken and restored between calls, and a call is running in that sandbox. Wait for it."
                                + " From inside, run in the background or inherit files.");
            }
            return step.on(running);
        });
    }

    /** The state for a machine of this configuration. The caller releases it. */
    SavedState saveState(MachineConfig wanted) throws InterruptedException {
        SavedState saved = betweenCalls(running -> {
            Optional<SavedState> frozen = wanted.equals(record.config)
                    ? VmSnapshotState.of(running.machine(), service.provider, record.config, record.checkout)
                    : Optional.empty();
            return frozen.isPresent() ? frozen.get() : pack(running, true);
        });
        notices.addAll(saved.losses());
        return saved;
    }

    SavedState saveFiles() throws InterruptedException {
        SavedState saved = call(running -> pack(running, false));
        notices.addAll(saved.losses());
        return saved;
    }

    /** The caller holds the instance's lock. */
    Instance.Running become(SavedState saved) throws InterruptedException {
        record.states.forgetRecent();
        Instance.Running running = record.instance.become(saved);
        if (saved.hasProcesses() && !record.ephemeral) {
            ProcessWatch.ensure(service.registry, record);
        }
        return running;
    }

    @Override
    public void close() {
        if (released.compareAndSet(false, true)) {
            if (!heard) {
                notices.stream()
                        .limit(Math.max(0, MAX_PENDING_NOTICES - record.unheard.size()))
                        .forEach(record.unheard::add);
            }
            service.registry.release(record);
        }
    }

    /** Its own notices, and those that earlier holders left unread. */
    List<String> hear() {
        heard = true;
        for (String notice = record.unheard.poll(); notice != null; notice = record.unheard.poll()) {
            notices.add(notice);
        }
        notices.addAll(record.account.takeNotices());
        return List.copyOf(notices);
    }

    private SavedState pack(Instance.Running running, boolean withVariables) throws InterruptedException {
        List<String> shared = new ArrayList<>(
                record.config.hasMounts() ? service.settings.files().mounts().keySet() : List.of());
        record.config.volumes().stream().filter(Attachment::readOnly).forEach(volume -> shared.add(volume.path()));
        return ArchiveState.of(
                running.agent(), record.config, withVariables, shared, service.provider.folder(), record.checkout);
    }

    private <T> T alone(Step<T> step) throws InterruptedException {
        if (released.get()) {
            throw new IllegalStateException("This Sandbox was closed. Acquire it again.");
        }
        Instance instance = record.instance;
        if (instance.running().isEmpty()) {
            service.prepare(record);
        }
        instance.lock.lockInterruptibly();
        try {
            if (record.ending != null) {
                throw new SandboxException(NOT_FOUND, "The sandbox " + record.ending + ". Use another.");
            }
            Optional<Instance.Running> running = instance.running();
            return step.on(running.isPresent() ? running.get() : start(null));
        } finally {
            instance.lock.unlock();
        }
    }

    private Instance.Running start(@Nullable SavedState origin) throws InterruptedException {
        boolean first = !record.instance.everStarted();
        long began = System.nanoTime();
        Instance.Running started;
        try {
            started = first ? startFirst(origin) : startAgain();
        } catch (InterruptedException | RuntimeException e) {
            record.instance.stop("could not be started");
            service.registry.freeSlot(record);
            if (!first && e instanceof SandboxException failure && failure.code() != QUOTA_EXCEEDED) {
                service.failed(record, failure);
            }
            throw e;
        }
        boolean wentOn = started.machine().past().wasRunning();
        record.machineStart = wentOn && record.machineStart != null ? record.machineStart : Instant.now();
        service.deadlines.machineStarted(record, record.machineStart);
        service.enter(
                record,
                SandboxInfo.State.RUNNING,
                new EventDetails.SandboxStarted(
                        service.runtimeOf(record).orElseThrow().label(), first, (System.nanoTime() - began) / 1e6));
        return started;
    }

    private Instance.Running startFirst(@Nullable SavedState origin) throws InterruptedException {
        Project project =
                record.parent == null && origin == null && record.grant.tenant().isOperator() ? service.project : null;
        Project.Survey survey = project == null || record.config.hasVolumeAt(GuestLayout.WORKSPACE)
                ? null
                : project.survey(record.config.diskBytes());
        service.registry.takeSlot(record);
        record.machineStart = Instant.now();
        Instance.Running started = origin == null ? record.instance.start(notices::add) : become(origin);
        try {
            if (project != null && survey != null) {
                record.checkout = project.copyInto(started.agent(), survey, notices::add);
            }
            service.keeper.admit(record);
        } catch (InterruptedException | RuntimeException e) {
            // Not deleted: a launched sandbox has been acknowledged, and its next call tries again.
            if (origin == null) {
                record.instance.undoFirstStart();
            }
            throw e;
        }
        created = true;
        service.gateway.bypassWarning().ifPresent(notices::add);
        openPorts();
        return started;
    }

    private Instance.Running startAgain() throws InterruptedException {
        boolean hadSnapshot = Optional.ofNullable(record.instance.suspension)
                .flatMap(Instance.Suspension::snapshot)
                .isPresent();
        service.registry.takeSlot(record);
        Instance.Running started = record.instance.start(notices::add);
        if (hadSnapshot || started.machine().past().wasRunning()) {
            ProcessWatch.ensure(service.registry, record);
        }
        openPorts();
        return started;
    }

    private void openPorts() {
        Set<Integer> ports = new TreeSet<>(record.ingressPorts);
        ports.addAll(record.parent == null ? service.settings.network().ingressPorts() : List.of());
        ports.removeAll(record.ports.urls().keySet());
        if (!record.ephemeral && record.rights.holds(Rights.EXPOSE_PORTS)) {
            ports.forEach(port -> notices.add(
                    "Port " + port + " is open to the user at " + record.ports.expose(service, record, port)));
        }
    }
}
