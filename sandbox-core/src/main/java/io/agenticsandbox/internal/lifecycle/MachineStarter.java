package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;
import static io.agenticsandbox.ErrorCode.SANDBOX_LOST;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.gateway.Ingress;
import io.agenticsandbox.internal.lifecycle.model.LifecycleEvent;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.Transitions;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.os.Removals;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.storage.state.ArchiveState;
import io.agenticsandbox.internal.storage.state.ProjectLayer;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.internal.storage.state.Variables;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import io.agenticsandbox.internal.storage.workspace.Project;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts and replaces sandboxes' machines. A machine is set up completely, then committed, and only then used. So a
 * failure leaves the sandbox's files, snapshot and status as they were.
 */
public final class MachineStarter {
    private static final Logger LOG = LoggerFactory.getLogger(MachineStarter.class);

    private final Environment env;
    private final MachineProvider provider;
    private final SandboxStore store;
    private final Capacity capacity;
    private final VolumeCatalog volumes;
    private final MachineStopper stopper;
    private final ProjectLayer projectLayer;

    MachineStarter(
            Environment env, SandboxStore store, Capacity capacity, VolumeCatalog volumes, MachineStopper stopper) {
        this.env = env;
        this.provider = env.provider();
        this.store = store;
        this.capacity = capacity;
        this.volumes = volumes;
        this.stopper = stopper;
        this.projectLayer = new ProjectLayer(provider);
    }

    /** Takes over a hold on a sandbox, and makes sure that its machine runs. */
    public SandboxHandle open(SandboxController held) throws InterruptedException {
        SandboxHandle handle = new SandboxHandle(env, this, held);
        try {
            handle.running();
            return handle;
        } catch (InterruptedException | RuntimeException e) {
            handle.close();
            throw e;
        }
    }

    /** Returns the callback with which the gateway wakes a sandbox, and keeps it awake during a connection. */
    Ingress.SandboxAccess accessTo(SandboxController sandbox) {
        return visit -> {
            try (SandboxHandle handle = open(sandbox.hold())) {
                visit.with(handle.running().agent());
            }
        };
    }

    /** Waits for the sandbox's runtime and image, or throws an error that says what is missing. */
    void prepare(SandboxController sandbox) throws InterruptedException {
        RuntimeKind own = sandbox.spec().runtime();
        env.settings()
                .runtime()
                .filter(named -> own.isolation().compareTo(named.isolation()) < 0)
                .ifPresent(named -> {
                    throw new SandboxException(
                            DENIED,
                            "The sandbox was made on " + own.label()
                                    + ", which isolates less than the server's --runtime " + named.label()
                                    + ". Delete it, or fetch its files with a server on its own runtime.");
                });
        env.policy().images().await(sandbox.config().image(), sandbox.rights());
        provider.prepare(sandbox.config());
    }

    /** The caller holds the machine lock, as for {@link #replace}. Only a first start has an origin. */
    void start(SandboxController sandbox, @Nullable SavedState origin, Consumer<String> notices)
            throws InterruptedException {
        sandbox.requireUsable();
        SandboxStatus before = sandbox.apply(new LifecycleEvent.Start(origin != null));
        Instant began = env.scheduler().instant();
        try {
            sandbox.machine.destroy("had died");
            if (before.hasStarted()) {
                startAgain(sandbox, before, began, notices);
            } else {
                startFirst(sandbox, origin, began, notices);
            }
        } catch (Throwable e) {
            sandbox.machine.destroy("could not be started");
            capacity.free(sandbox);
            if (before.hasStarted() && e instanceof SandboxException failure && failure.code() != QUOTA_EXCEEDED) {
                markFailed(sandbox, failure);
            } else {
                sandbox.apply(new LifecycleEvent.StartCancelled(null));
            }
            throw e;
        }
    }

    /** Moves a running sandbox to a new machine and disk that start from a saved state. */
    void replace(SandboxController sandbox, SavedState saved, Consumer<String> notices) throws InterruptedException {
        if (sandbox.config().writesVolumes()) {
            stopper.flush(sandbox, true);
            sandbox.machine.destroy("had to let go of its volumes");
        }
        try {
            claimVolumes(sandbox);
            StartedMachine started = startFrom(sandbox, saved);
            Baseline baseline = saved.baseline();
            setUp(sandbox, started, () -> {
                fill(sandbox, started, saved, notices);
                sandbox.apply(new LifecycleEvent.DiskReplaced(started.disk().name(), idOf(baseline)), baseline, () -> {
                    use(sandbox, started);
                    sandbox.workspace().replace(baseline);
                });
            });
        } finally {
            if (!sandbox.machine.isPresent()) {
                sandbox.machine.destroy("had to let go of its volumes");
            }
        }
        watchProcessesIf(saved.hasProcesses(), sandbox);
    }

    /** Records why a start failed, unless a machine has started since. */
    void markFailed(SandboxController sandbox, SandboxException failure) {
        String error = failure.code().label() + ": " + failure.getMessage();
        sandbox.machine.lock.lock();
        try {
            if (sandbox.isClosed()) {
                sandbox.apply(new LifecycleEvent.StartCancelled(null));
            } else if (sandbox.machine.running().isEmpty()) {
                sandbox.machine.destroy("had died");
                capacity.free(sandbox);
                sandbox.apply(new LifecycleEvent.StartFailed(error));
            }
        } catch (SandboxException notStored) {
            sandbox.apply(new LifecycleEvent.StartCancelled(error));
        } finally {
            sandbox.machine.lock.unlock();
        }
    }

    private void startFirst(
            SandboxController sandbox, @Nullable SavedState origin, Instant began, Consumer<String> notices)
            throws InterruptedException {
        boolean getsProject = sandbox.parent() == null
                && origin == null
                && sandbox.grant().tenant().isOperator()
                && !sandbox.config().hasVolumeAt(GuestLayout.WORKSPACE);
        Project project = getsProject ? env.project() : null;
        Project.Survey survey =
                project == null ? null : project.survey(sandbox.config().diskBytes());
        takeSlotAndVolumes(sandbox);
        Optional<SavedState> source = project == null || survey == null
                ? Optional.ofNullable(origin).map(SavedState::share)
                : projectLayer.share(project, survey, sandbox.config());
        try {
            StartedMachine started =
                    source.isPresent() ? startFrom(sandbox, source.get()) : provider.take(configOf(sandbox));
            setUp(sandbox, started, () -> {
                if (source.isPresent()) {
                    fill(sandbox, started, source.get(), notices);
                }
                Baseline baseline = source.map(SavedState::baseline).orElse(null);
                if (project != null && survey != null) {
                    Agent agent = started.machine().agent();
                    baseline = baseline == null
                            ? project.copyInto(agent, survey, notices)
                            : project.finishCopy(agent, survey, baseline, notices);
                }
                store.noteNarrowing(sandbox.spec());
                commitStart(sandbox, started, baseline, began);
            });
        } finally {
            source.ifPresent(SavedState::release);
        }
        watchProcessesIf(origin != null && origin.hasProcesses(), sandbox);
    }

    private void startAgain(SandboxController sandbox, SandboxStatus before, Instant began, Consumer<String> notices)
            throws InterruptedException {
        takeSlotAndVolumes(sandbox);
        SandboxStatus.Suspension suspension = before.suspension();
        if (suspension != null && suspension.snapshot() != null) {
            wake(sandbox, suspension.snapshot(), began, notices);
            return;
        }
        StartedMachine started = restart(sandbox, requireNonNull(before.storage()));
        setUp(sandbox, started, () -> {
            sandbox.archives.startedFrom(started.disk().name());
            commitStart(sandbox, started, null, began);
        });
        Machine.Past past = started.machine().past();
        past.notice().ifPresent(notices);
        watchProcessesIf(past.wasRunning(), sandbox);
        if (past.wasRunning() && suspension == null) {
            return;
        }
        List<String> losses = new ArrayList<>(suspension == null ? List.of() : suspension.losses());
        if (past.whyFilesLost().isPresent()) {
            notices.accept(
                    "The sandbox was restarted empty: " + past.whyFilesLost().get()
                            + ". Its files, variables and processes are gone. With on_exit preserve, files outlast a Pod.");
            sandbox.machine.stateLost.set(true);
        } else if (suspension != null && (!suspension.variables() || loadVariables(started, losses))) {
            if (before.state() == State.STOPPED) {
                notices.accept("The sandbox " + sandbox.machine.stopReason()
                        + " and was restarted. Its files and Python's variables are kept.");
            }
            losses.forEach(notices);
            sandbox.machine.stateLost.set(!losses.isEmpty());
        } else {
            notices.accept("The sandbox " + sandbox.machine.stopReason()
                    + " and was restarted. Its files are kept; its variables and processes are gone.");
            sandbox.machine.stateLost.set(true);
        }
    }

    /** Resumes a snapshot. A failure keeps it: the cause may be temporary, and the memory exists nowhere else. */
    private void wake(SandboxController sandbox, SandboxStatus.StateRef ref, Instant began, Consumer<String> notices)
            throws InterruptedException {
        SavedState snapshot = sandbox.savedStates.share(ref);
        try {
            StartedMachine started = startFrom(sandbox, snapshot);
            setUp(sandbox, started, () -> {
                fill(sandbox, started, snapshot, notices);
                commitStart(sandbox, started, null, began);
            });
            snapshot.losses().forEach(notices);
            sandbox.machine.stateLost.set(!snapshot.hasProcesses());
            watchProcessesIf(true, sandbox);
        } catch (SandboxException e) {
            throw sandbox.isDeleted()
                    ? e
                    : new SandboxException(
                            e.code(),
                            e.getMessage()
                                    + " Its suspended memory is kept. To start from its files alone, stop it first.",
                            e);
        } finally {
            snapshot.release();
        }
    }

    /** Connects a new machine and runs the steps that commit it. A failure discards the machine and any new disk. */
    private void setUp(SandboxController sandbox, StartedMachine started, Threads.Step steps)
            throws InterruptedException {
        Agent agent = started.machine().agent();
        sandbox.machine.starting = agent;
        boolean isCommitted = false;
        try {
            Transitions.requireExists(sandbox.status());
            started.machine().claim(sandbox.id());
            JsonObject traits = new JsonObject()
                    .putIfSet("durable", sandbox.spec().durable())
                    .put("writable", sandbox.rights().writableFolders().orElse(null))
                    .putIfSet("logged", sandbox.events().isLogged())
                    .put("account", sandbox.spec().account())
                    .put("root_refusal", rootRefusal(sandbox, started.machine()));
            env.gateway()
                    .connect(
                            agent,
                            sandbox.account(),
                            env.settings().durable() ? sandbox.spec().owner() : null,
                            sandbox.grant().env(),
                            traits,
                            sandbox.machine::runningWhenSettled);
            steps.run();
            isCommitted = true;
        } catch (IOException e) {
            throw StartedMachine.notStarted(e);
        } finally {
            sandbox.machine.starting = null;
            if (!isCommitted) {
                discard(sandbox, started);
            }
        }
        linkFamily(sandbox, started.machine());
    }

    /**
     * Returns null if the machine's root setting is already right, which saves a request. A machine from a snapshot or
     * a running Pod still has its previous owner's setting.
     */
    private @Nullable String rootRefusal(SandboxController sandbox, Machine machine) {
        String own = sandbox.rootRefusal();
        boolean hasServersSetting =
                !machine.mayHaveHadOwner() && !machine.agent().isRootWithheld();
        return hasServersSetting
                        && own.equals(provider.rootRefusal(sandbox.spec().runtime()))
                ? null
                : own;
    }

    /**
     * Destroys the machine at once, because its slot is about to be freed. A Pod releases its volumes only when its
     * disk is deleted.
     */
    private static void discard(SandboxController sandbox, StartedMachine started) {
        StartedMachine.destroy(started.machine());
        if (started.disk().name().equals(sandbox.status().storage())) {
            return;
        }
        if (sandbox.config().writesVolumes()) {
            StartedMachine.delete(started.disk());
        } else {
            Removals.inBackground(() -> StartedMachine.delete(started.disk()));
        }
    }

    /** Fills the new disk and syncs it before the commit, because the old disk is deleted after the commit. */
    private static void fill(
            SandboxController sandbox, StartedMachine started, SavedState saved, Consumer<String> notices)
            throws IOException, InterruptedException {
        saved.fill(started.machine(), notices);
        sandbox.archives.startedFrom(saved.storage());
        if (sandbox.spec().durable()) {
            if (saved instanceof ArchiveState) {
                Archives.run(started.machine().agent(), List.of("sync", "-f", GuestLayout.HOME));
            }
            Threads.finish(started.disk()::sync);
        }
    }

    private void commitStart(
            SandboxController sandbox, StartedMachine started, @Nullable Baseline baseline, Instant began) {
        LifecycleEvent ready = new LifecycleEvent.MachineReady(
                started.disk().name(),
                idOf(baseline),
                started.machine().past().wasRunning(),
                Duration.between(began, env.scheduler().instant()));
        sandbox.apply(ready, baseline, () -> {
            use(sandbox, started);
            if (baseline != null) {
                sandbox.workspace().replace(baseline);
            }
        });
    }

    /** Runs between the commit and its publication, so the status still names the old disk. */
    private void use(SandboxController sandbox, StartedMachine started) {
        Optional<RunningMachine> old = sandbox.machine.current();
        Disk oldDisk = sandbox.machine.disk;
        String oldName = sandbox.status().storage();
        sandbox.machine.use(started);
        if (oldName != null && !oldName.equals(started.disk().name())) {
            old.ifPresent(machine -> machine.agent().disconnect("it was restored to another state"));
            Removals.inBackground(() -> {
                old.map(RunningMachine::machine).ifPresent(StartedMachine::destroy);
                stopper.deleteDisk(sandbox, oldDisk, oldName);
            });
        }
    }

    private void takeSlotAndVolumes(SandboxController sandbox) throws InterruptedException {
        capacity.take(sandbox, stopper::evict);
        claimVolumes(sandbox);
    }

    private void claimVolumes(SandboxController sandbox) throws InterruptedException {
        if (sandbox.machine.volumes == null && !sandbox.config().volumes().isEmpty()) {
            sandbox.machine.volumes =
                    volumes.claim(sandbox.config().volumes(), sandbox.spec().runtime());
        }
    }

    private StartedMachine startFrom(SandboxController sandbox, SavedState saved) throws InterruptedException {
        return saved.start(provider, configOf(sandbox));
    }

    private StartedMachine restart(SandboxController sandbox, String diskName) {
        MachineProvider.Place place = provider.placeOf(sandbox.config());
        Disk opened = sandbox.machine.disk;
        try {
            return Threads.awaitUninterruptibly(Threads.inBackground(() ->
                    StartedMachine.on(opened == null ? place.runtime().openDisk(place.config(), diskName) : opened)));
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException missing
                    ? new SandboxException(
                            SANDBOX_LOST,
                            "The sandbox's files cannot be opened (" + missing
                                    + "). Put them back, or delete the sandbox.",
                            missing)
                    : Threads.failureOf(e);
        }
    }

    /**
     * Loading consumes the variables file, so it runs after the commit, and a cancelled call does not interrupt it.
     */
    private static boolean loadVariables(StartedMachine started, List<String> losses) {
        try {
            return Threads.awaitUninterruptibly(
                    Threads.inBackground(() -> Variables.load(started.machine().agent(), losses::add)));
        } catch (ExecutionException e) {
            return false;
        }
    }

    private static void watchProcessesIf(boolean mayHaveProcesses, SandboxController sandbox) {
        if (mayHaveProcesses) {
            ProcessWatch.ensure(sandbox);
        }
    }

    /** Tells the runtime which machines end together. The server also ends families, so a failure is only logged. */
    private static void linkFamily(SandboxController sandbox, Machine machine) {
        Optional.ofNullable(sandbox.parent())
                .flatMap(parent -> parent.machine.running())
                .ifPresent(parent -> link(parent.machine(), machine));
        for (SandboxController member : sandbox.tree()) {
            if (sandbox.equals(member.parent())) {
                member.machine.running().ifPresent(child -> link(machine, child.machine()));
            }
        }
    }

    private static void link(Machine parent, Machine child) {
        try {
            parent.own(child);
        } catch (IOException e) {
            LOG.warn("A child's machine was not tied to its parent's: {}", e.getMessage());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static MachineConfig configOf(SandboxController sandbox) {
        return sandbox.config().withPreserved(sandbox.spec().preserve());
    }

    private static @Nullable String idOf(@Nullable Baseline baseline) {
        return baseline == null ? null : baseline.id();
    }
}
