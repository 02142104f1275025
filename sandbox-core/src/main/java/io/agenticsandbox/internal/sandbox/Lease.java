package io.agenticsandbox.internal.sandbox;

import io.agenticsandbox.internal.rights.Rights;
import java.net.URI;

import io.agenticsandbox.Changes;
import io.agenticsandbox.FileEdit;
import io.agenticsandbox.ProcessInfo;
import io.agenticsandbox.ProcessRequest;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Archives;
import io.agenticsandbox.internal.agent.TerminalInput;
import io.agenticsandbox.internal.files.HostFiles;
import io.agenticsandbox.internal.workspace.Checkout;
import io.agenticsandbox.internal.workspace.Project;
import io.agenticsandbox.schema.Quantities;
import java.io.OutputStream;
import java.nio.file.Path;
import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.internal.pool.Started;
import io.agenticsandbox.internal.runtime.Machine;
import io.agenticsandbox.internal.runtime.Snapshot;
import io.agenticsandbox.internal.system.Threads;
import java.io.IOException;
import java.security.Key;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.FilePage;
import io.agenticsandbox.FileRead;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.RunResult;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Work;
import io.agenticsandbox.WrittenFile;

import io.agenticsandbox.internal.agent.GuestFiles;
import io.agenticsandbox.internal.agent.Runs;
import java.time.Duration;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;

/** One caller's hold on a sandbox. */
final class Lease implements Sandbox {
    private final SandboxService service;
    private final SandboxRecord record;
    private final Set<String> notices = Collections.synchronizedSet(new LinkedHashSet<>());
    private final AtomicBoolean released = new AtomicBoolean();
    private final AtomicBoolean restarted = new AtomicBoolean();
    private volatile boolean created;

    private Lease(SandboxService service, SandboxRecord record) {
        this.service = service;
        this.record = record;
    }

    /** A hold for something other than a caller's call, such as a browser's request. It leaves the notices to the next call. */
static Lease openAside(SandboxService service, SandboxRecord record) throws InterruptedException {
    Lease lease = new Lease(service, service.registry.hold(record));
    try {
        lease.running();
        record.unheard.addAll(lease.notices);
        return lease;
    } catch (InterruptedException | RuntimeException e) {
        lease.close();
        throw e;
    }
}

/** Takes over the registry's hold on a record, and makes sure that its machine runs. */
    static Lease open(SandboxService service, SandboxRecord held, List<String> notices) throws InterruptedException {
        Lease lease = new Lease(service, held);
        lease.notices.addAll(notices);
        try {
            lease.running();
Checkout checkout = held.checkout;
if (checkout != null && held.parent == null && !lease.created) {
    checkout.news().ifPresent(lease.notices::add);
}
return lease;
        } catch (InterruptedException | RuntimeException e) {
            lease.close();
            throw e;
        }
    }

    @Override
    public String id() {
        return record.id;
    }

    @Override
    public Optional<String> name() {
        return Optional.ofNullable(record.name);
    }

    @Override
    public boolean created() {
        return created;
    }

    @Override
    public List<String> notices() {
        for (String notice = record.unheard.poll(); notice != null; notice = record.unheard.poll()) {
    notices.add(notice);
}
notices.addAll(record.account.takeNotices());
return List.copyOf(notices);
    }

    @Override
    public RunResult run(Work work) throws InterruptedException {
        Duration timeout = Checks.work(work, service.settings);
        if (work.mode() == Work.Mode.BACKGROUND && record.ephemeral) {
    throw new SandboxException(INVALID_ARGUMENT, "background needs a sandbox that lasts. Leave out ephemeral, or name a `sandbox`.");
}
Runs.Report report = running().runs().run(work, timeout, !record.ephemeral, restarted.getAndSet(false));
if (report.result().running()) {
    ProcessWatch.ensure(service.registry, record);
    if (work.mode() == Work.Mode.BACKGROUND_IF_SLOW) {
        notices.add("Still running after " + Quantities.formatDuration(timeout) + ", so it went on in the background. Use the process tool to wait for it or kill it.");
    }
}
        notices.addAll(RunNotices.about(report, record.shape, timeout));
        return report.result();
    }

    @Override
    public FilePage read(FileRead request) throws InterruptedException {
        try {
    return new GuestFiles(agent()).read(request, notices::add);
} catch (SandboxException e) {
    throw HostFiles.explained(e, request.path());
}
}

@Override
public int edit(FileEdit request) throws InterruptedException {
    try {
        return new GuestFiles(agent()).edit(request, notices::add);
    } catch (SandboxException e) {
        throw HostFiles.explained(e, request.path());
    }
}

@Override
public WrittenFile copyFromHost(Path source, FileWrite request) throws InterruptedException {
    return service.hostFiles.copyIn(agent(), source, request, record.shape.diskBytes(), notices::add);
}

@Override
public boolean download(String path, OutputStream target, long mostBytes) throws InterruptedException {
    return new GuestFiles(agent()).download(path, target, mostBytes);
}

@Override
public Path save(String path) throws InterruptedException {
    return service.hostFiles.save(agent(), path, record.shape.diskBytes());
}

@Override
public List<ProcessInfo> processes() throws InterruptedException {
    return running().runs().processes();
}

@Override
public RunResult process(ProcessRequest request) throws InterruptedException {
    Duration timeout = Checks.timeout(request.timeout(), service.settings);
    Runs.Report report = running().runs().use(request, timeout);
    notices.addAll(RunNotices.about(report, record.shape, timeout));
    return report.result();
}

@Override
public Changes diff(List<String> paths) throws InterruptedException {
    return checkout().diff(agent(), paths);
}

@Override
public Changes pull(List<String> paths) throws InterruptedException {
    notices.removeIf(notice -> notice.endsWith("action pull."));
    return checkout().pull(agent(), paths, notices::add);
}

@Override
public Changes apply(List<String> paths) throws InterruptedException {
    return checkout().apply(agent(), paths);
}

@Override
public int shell(Terminal terminal) throws InterruptedException {
    try (TerminalInput input = new TerminalInput(terminal)) {
        return TerminalInput.runShell(agent(), terminal.type(), input, terminal.screen());
    } catch (IOException e) {
        throw new SandboxException(INTERNAL, "The terminal cannot be used: " + e.getMessage(), e);
    }
}

@Override
public URI expose(int port) {
    if (record.ephemeral) {
        throw new SandboxException(INVALID_ARGUMENT, "A port needs a sandbox that lasts. Name a `sandbox`.");
    }
    return record.ports.expose(service, record, port);
}

@Override public SandboxInfo info() {
    return record.info(service.supply.kind().orElseThrow());
}

Agent agent() throws InterruptedException {
    return running().agent();
}

private Checkout checkout() {
    Checkout checkout = record.checkout;
    if (checkout == null) {
        throw new SandboxException(UNSUPPORTED, "This sandbox has no copy of the user's project. That needs the server's --workspace.");
    }
    return checkout;
}

    @Override
    public WrittenFile write(FileWrite request, byte[] content) throws InterruptedException {
        return new GuestFiles(running().agent()).write(request, content);
    }

    @Override
    public Lease spawn(SandboxOptions options) throws InterruptedException { Checks.options(options, service.settings);
        Registry registry = service.registry;
        Registry.Key key = options.name()
                .map(name -> new Registry.Key(record.namespace, Checks.name(name)))
                .orElse(null);
        SandboxRecord born = new SandboxRecord(service, record.namespace, record, options);
        if (options.inherit() == SandboxOptions.Inherit.STATE) {
    return spawnFromSnapshot(born, key);
}
Lease child = open(service, registry.locked(() -> registry.hold(registry.add(born, key))), List.of());
        try {
            if (options.inherit() == SandboxOptions.Inherit.FILES) {
                List<String> mounted = service.settings.files().mounts().keySet().stream().map(target -> target.substring(1)).toList();
Archives.copy(agent(), "/", List.of(GuestLayout.WORKSPACE.substring(1), GuestLayout.HOME.substring(1)), mounted, child.agent(), "/", child.notices::add);
            }
            return child;
        } catch (InterruptedException | RuntimeException e) {
            registry.delete(born, "could not be given its parent's files");
            child.close();
            throw e;
        }
    }

    @Override
    public void close() {
        if (released.compareAndSet(false, true)) {
            service.registry.release(record);
        }
    }

    private Lease spawnFromSnapshot(SandboxRecord born, Registry.@Nullable Key key) throws InterruptedException {
    Machine machine = running().machine();
    Registry registry = service.registry;
    try {
        Snapshot snapshot;
        record.instance.lock.lockInterruptibly();
        try {
            if (registry.locked(() -> record.users > (record.watched ? 2 : 1))) {
                throw new SandboxException(CONFLICT, "State is taken between calls, and another call is running. Wait for it.");
            }
            snapshot = Threads.awaitUninterruptibly(Threads.inBackground(machine::snapshot))
                    .orElseThrow(() -> new SandboxException(UNSUPPORTED, "This runtime takes no snapshots. Pass inherit files."));
        } finally {
            record.instance.lock.unlock();
        }
        try {
            SandboxRecord held = registry.locked(() -> registry.hold(registry.add(born, key)));
            born.instance.adopt(snapshot.newDisk());
            return open(service, held, List.of());
        } finally {
            Threads.finish(snapshot::delete);
        }
    } catch (ExecutionException e) {
        throw Threads.failureOf(e);
    } catch (IOException e) {
        registry.delete(born, "could not be started");
        throw Started.notStarted(e);
    }
}

private Instance.Running running() throws InterruptedException {
        if (released.get()) {
            throw new IllegalStateException("This Sandbox was closed. Acquire it again.");
        }
        Instance instance = record.instance;
        if (!instance.everStarted()) {
            service.supply.prepare(record.shape);
        }
        instance.lock.lockInterruptibly();
        try {
            if (record.ending != null) {
                throw new SandboxException(NOT_FOUND, "The sandbox " + record.ending + ". Use another.");
            }
            Optional<Instance.Running> running = instance.running();
            if (running.isPresent()) {
                return running.get();
            }
            boolean first = !instance.everStarted();
            Project project = first && record.parent == null ? service.project : null;
Project.Survey survey = project == null ? null : project.survey(record.shape.diskBytes());
service.registry.takeSlot(record);
Instance.Running started = instance.start(service.supply, service.gateway, record, notices::add);
service.registry.machineStarted(record);
if (project != null && survey != null) {
    try {
        record.checkout = project.copyInto(started.agent(), survey, notices::add);
    } catch (InterruptedException | RuntimeException e) {
        service.registry.delete(record, "could not be given the user's project");
        throw e;
    }
}
            if (first && record.parent == null && !record.ephemeral && record.rights.holds(Rights.EXPOSE_PORTS)) {
    service.settings.network().ingressPorts().forEach(port -> notices.add("Port " + port + " is open to the user at " + expose(port)));
}
if (first) {
    service.gateway.bypassWarning().ifPresent(notices::add);
}
created |= first;
            restarted.set(!first);
            return started;
        } finally {
            instance.lock.unlock();
        }
    }
}
