package io.agenticsandbox.internal.lifecycle;

import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.gateway.GatewayAccount;
import io.agenticsandbox.internal.lifecycle.admission.Grant;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.lifecycle.model.Deadlines;
import io.agenticsandbox.internal.lifecycle.model.Effect;
import io.agenticsandbox.internal.lifecycle.model.LifecycleEvent;
import io.agenticsandbox.internal.lifecycle.model.Phase;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.model.Transitions;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.os.ChangeSignal;
import io.agenticsandbox.internal.policy.Rights;
import io.agenticsandbox.internal.policy.RootPolicy;
import io.agenticsandbox.internal.runtime.Attachment;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.storage.state.ArchiveWriter;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.internal.storage.workspace.Baseline;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One sandbox on this server, and the only writer of its status. It takes one event at a time: {@link Transitions}
 * decides, the store commits, the new status becomes visible, and the effects run. A failed commit changes nothing.
 *
 * <p>A family shares one commit lock, so that it can change in one transaction. A call in a running sandbox does not
 * take that lock.
 */
public final class SandboxController {
    /** Runs under the commit lock, after each change of a status. */
    interface Observer {
        void changed(SandboxController sandbox, List<Effect> effects);
    }

    private record Decision(SandboxController sandbox, Transitions.Outcome outcome) {}

    private static final Logger LOG = LoggerFactory.getLogger(SandboxController.class);

    final Activity activity;
    final SandboxMachine machine = new SandboxMachine();
    final SavedStates savedStates;
    final ArchiveWriter archives;
    final UndoHistory undo;
    final BucketFolders buckets;

    /** Notices that arose while no caller was present to receive them. */
    final Queue<String> pendingNotices = new ConcurrentLinkedQueue<>();

    /** Only a resize replaces the spec and the grant. */
    private volatile SandboxSpec spec;

    private volatile Grant grant;

    private final @Nullable SandboxController parent;
    private final Set<SandboxController> children = new CopyOnWriteArraySet<>();
    private final Environment env;
    private final SandboxStore store;
    private final Observer observer;
    private final ReentrantLock commitLock;
    private final ChangeSignal changes = new ChangeSignal();
    private final SandboxEvents events;
    private final GatewayAccount account;
    private final Ports ports;
    private final WorkspaceCopy workspace;

    private volatile SandboxStatus status;
    private volatile boolean isCommitted;
    private volatile boolean isClosed;

    SandboxController(
            SandboxSpec spec,
            SandboxStatus status,
            Grant grant,
            @Nullable SandboxController parent,
            Environment env,
            SandboxStore store,
            Observer observer) {
        this.spec = spec;
        this.status = status;
        this.grant = grant;
        this.parent = parent;
        this.env = env;
        this.store = store;
        this.observer = observer;
        this.commitLock = parent == null ? new ReentrantLock() : parent.commitLock;
        this.activity = new Activity(parent == null ? null : parent.activity, env.scheduler());
        this.events = new SandboxEvents(env, spec);
        this.account =
                env.gateway().account(spec.id(), spec.family(), grant.rights(), grant.integrations(), events::decision);
        this.ports = new Ports(env, this);
        this.savedStates = new SavedStates(this, env, store);
        this.archives = new ArchiveWriter(env.provider());
        this.undo = new UndoHistory(this, env.settings());
        this.buckets = new BucketFolders(
                requireNonNullElse(
                        grant.integrations(), env.settings().network().integrations()),
                grant.rights());
        this.workspace = new WorkspaceCopy(this, env.project(), store);
    }

    public String id() {
        return spec.id();
    }

    public SandboxSpec spec() {
        return spec;
    }

    public SandboxStatus status() {
        return status;
    }

    /** Returns the sandbox's effective rights and size under this server's flags. */
    public Grant grant() {
        return grant;
    }

    public MachineConfig config() {
        return grant.config();
    }

    /** Returns why the sandbox may not use root, or an empty string if it may. */
    public String rootRefusal() {
        String ofServer = env.provider().rootRefusal(spec.runtime());
        return ofServer.isEmpty() ? RootPolicy.refusal(rights()) : ofServer;
    }

    public Rights rights() {
        return grant.rights();
    }

    public @Nullable SandboxController parent() {
        return parent;
    }

    public SandboxEvents events() {
        return events;
    }

    public Ports ports() {
        return ports;
    }

    public WorkspaceCopy workspace() {
        return workspace;
    }

    /** Returns the source for saving this running sandbox's state. Read-only mounts and volumes are excluded. */
    ArchiveWriter.Source archiveSource(RunningMachine running) {
        List<String> shared = new ArrayList<>(
                config().hasMounts() ? env.settings().files().mounts().keySet() : List.of());
        config().volumes().stream().filter(Attachment::readOnly).forEach(volume -> shared.add(volume.path()));
        return new ArchiveWriter.Source(running.agent(), config(), shared, workspace.baseline());
    }

    GatewayAccount account() {
        return account;
    }

    /** Returns this sandbox and its ancestors, nearest first. */
    public Stream<SandboxController> lineage() {
        return Stream.iterate(this, Objects::nonNull, member -> member.parent);
    }

    /** Returns this sandbox and its descendants, parents first. */
    public List<SandboxController> tree() {
        List<SandboxController> members = new ArrayList<>();
        members.add(this);
        for (SandboxController child : children) {
            members.addAll(child.tree());
        }
        return members;
    }

    public boolean isDeleted() {
        return status.deletionReason().isPresent();
    }

    public SandboxInfo info() {
        SandboxStatus current = status;
        return SandboxLister.describe(env, spec, current, shownState(current), grant, ports.urls());
    }

    /** Returns a checkpoint's state without needing a machine. The caller releases the state. */
    public SavedState checkpointState(String name) {
        return savedStates.shareCheckpoint(name);
    }

    /** Returns the machine if it is running. Never starts a machine. */
    public Optional<RunningMachine> running() {
        return machine.running();
    }

    /** Returns the resource usage, or empty if the sandbox is not running. */
    public Optional<Usage> usage() throws InterruptedException {
        return machine.usage();
    }

    /** Waits until the reported state matches, the sandbox is deleted, the server ends or the timeout expires. */
    public void awaitState(Predicate<State> wanted, Duration timeout) throws InterruptedException {
        changes.await(() -> isDeleted() || isClosed || wanted.test(shownState(status)), timeout);
    }

    /** Returns the status that the event led to. */
    public SandboxStatus apply(LifecycleEvent event) {
        return apply(event, null, () -> {});
    }

    /**
     * Applies an event, and returns the resulting status.
     *
     * @param baseline the baseline that the event refers to
     * @param beforePublish runs once the commit has succeeded, before anyone sees the new status. It must not fail.
     */
    SandboxStatus apply(LifecycleEvent event, @Nullable Baseline baseline, Runnable beforePublish) {
        return locked(() -> {
            List<Decision> decisions = List.of(decide(event));
            List<SandboxStore.Change> writes = changesOf(decisions);
            if (!writes.isEmpty()) {
                store.commit(writes, baseline);
            }
            try {
                beforePublish.run();
            } finally {
                publish(decisions);
            }
            return status;
        });
    }

    /** The caller holds the machine lock, and has checked the size. */
    void resize(Actor actor, SandboxStatus.Size size) {
        runLocked(() -> {
            spec = spec.sizedBy(apply(new LifecycleEvent.Resize(actor, size)));
            grant = grant.withConfig(config().withSize(size.vcpu(), size.memory(), size.disk()));
            // The open disk has the old size. The next start opens it again.
            machine.disk = null;
        });
    }

    /** Deletes the sandbox and its descendants in one transaction. The reason completes "The sandbox …". */
    public void delete(Actor actor, String reason) {
        runLocked(() -> {
            if (actor.isServer() && isDeleted()) {
                return;
            }
            List<Decision> decisions = new ArrayList<>();
            for (SandboxController member : tree().reversed()) {
                decisions.add(member.decide(
                        new LifecycleEvent.Delete(actor, member.equals(this) ? reason : "ended with its parent")));
            }
            store.commit(changesOf(decisions), null);
            publish(decisions);
        });
    }

    /**
     * Takes over a stored family, parents first. The caller holds its commit lock.
     *
     * @param takeOver commits the changes, and returns false if another server was first
     */
    static boolean recover(List<SandboxController> family, Predicate<List<SandboxStore.Change>> takeOver) {
        List<Decision> decisions = family.stream()
                .map(member -> member.decide(new LifecycleEvent.Recovered(member.status.machineStart() != null
                        && member.env.provider().outlastsServers(member.spec.runtime()))))
                .toList();
        if (!takeOver.test(changesOf(decisions))) {
            return false;
        }
        for (Decision decision : decisions) {
            decision.sandbox().activity.backdate(decision.outcome().status().stateSince());
        }
        publish(decisions);
        return true;
    }

    /** Keeps the sandbox from being idle until {@link #release}. Returns false if the sandbox is deleted. */
    public boolean tryHold() {
        while (!isDeleted()) {
            if (activity.tryHold()) {
                return true;
            }
            awaitCommit();
        }
        // Waits for the deletion's effects, which free the sandbox's name.
        awaitCommit();
        return false;
    }

    public SandboxController hold() {
        if (!tryHold()) {
            Transitions.requireExists(status);
        }
        return this;
    }

    void release() {
        if (activity.release() && Deadlines.endsWithItsLastHolder(spec, status)) {
            try {
                deleteIf(() -> Optional.of(Deadlines.lastHolderReason(spec))
                        .filter(reason -> !activity.isHeld() && Deadlines.endsWithItsLastHolder(spec, status)));
            } catch (SandboxException e) {
                LOG.warn("{} cannot be deleted yet: {}", id(), e.getMessage());
                runLocked(() -> observer.changed(this, List.of()));
            }
        }
    }

    /** Called when the sandbox's session ends. The sandbox then waits a short time for a call that passes its id. */
    public void leaveUnclaimed() {
        activity.leaveUnclaimed();
        runLocked(() -> observer.changed(this, List.of()));
    }

    /** Returns true if the sandbox's session has ended, and no call has used the sandbox since. */
    public boolean isUnclaimed() {
        return activity.use(false, Instant.MIN).isUnclaimed();
    }

    /**
     * Deletes the sandbox if the supplier returns a reason. No hold can be taken between the check and the deletion.
     */
    void deleteIf(Supplier<Optional<String>> reason) {
        runLocked(() -> {
            activity.setBlocked(true);
            try {
                reason.get().ifPresent(text -> delete(Actor.SERVER, text));
            } finally {
                activity.setBlocked(false);
            }
        });
    }

    /** Throws if the sandbox is deleted or the server is shutting down. */
    void requireUsable() {
        Transitions.requireExists(status);
        if (isClosed) {
            throw Registry.shuttingDown();
        }
    }

    /** Prevents any further machine from starting for this sandbox. */
    void close() {
        isClosed = true;
        changes.signal();
    }

    boolean isClosed() {
        return isClosed;
    }

    /** Returns false until the store records this server as the sandbox's owner. */
    boolean isCommitted() {
        return isCommitted;
    }

    /** Waits until the family's current event has been handled. */
    void awaitCommit() {
        runLocked(() -> {});
    }

    /** Runs the steps under the family's commit lock, so that only they can change a status in the family. */
    <T> T locked(Supplier<T> steps) {
        commitLock.lock();
        try {
            return steps.get();
        } finally {
            commitLock.unlock();
        }
    }

    void runLocked(Runnable steps) {
        locked(() -> {
            steps.run();
            return true;
        });
    }

    private Decision decide(LifecycleEvent event) {
        return new Decision(
                this, Transitions.apply(spec, status, event, env.scheduler().instant()));
    }

    private static List<SandboxStore.Change> changesOf(List<Decision> decisions) {
        List<SandboxStore.Change> writes = new ArrayList<>();
        for (Decision decision : decisions) {
            SandboxController sandbox = decision.sandbox();
            SandboxStatus next = decision.outcome().status();
            if (next.version() != sandbox.status.version()) {
                writes.add(new SandboxStore.Change(sandbox.spec, sandbox.status, next));
            }
        }
        return writes;
    }

    private static void publish(List<Decision> decisions) {
        for (Decision decision : decisions) {
            decision.sandbox().show(decision.outcome().status());
        }
        for (Decision decision : decisions) {
            SandboxController sandbox = decision.sandbox();
            sandbox.observer.changed(sandbox, decision.outcome().effects());
            sandbox.changes.signal();
        }
    }

    private void show(SandboxStatus next) {
        status = next;
        if (parent != null && isDeleted()) {
            parent.children.remove(this);
        } else if (parent != null && !isCommitted) {
            parent.children.add(this);
        }
        isCommitted = true;
    }

    /** A sandbox whose machine has died is shown as stopped, unless the machine is being replaced. */
    private State shownState(SandboxStatus current) {
        if (current.phase() instanceof Phase.UnstoredFailure) {
            return State.FAILED;
        }
        return current.state() == State.RUNNING && machine.running().isEmpty() && !machine.lock.isLocked()
                ? State.STOPPED
                : current.state();
    }
}
