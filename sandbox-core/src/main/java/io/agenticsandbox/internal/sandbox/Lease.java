package io.agenticsandbox.internal.sandbox;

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
import io.agenticsandbox.internal.agent.FileCopy;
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

    /** Takes over the registry's hold on a record, and makes sure that its machine runs. */
    static Lease open(SandboxService service, SandboxRecord held, List<String> notices) throws InterruptedException {
        Lease lease = new Lease(service, held);
        lease.notices.addAll(notices);
        try {
            lease.running();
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
        return List.copyOf(notices);
    }

    @Override
    public RunResult run(Work work) throws InterruptedException {
        Duration timeout = Checks.work(work, service.settings);
        Runs.Report report = running().runs().run(work, timeout, !record.ephemeral, restarted.getAndSet(false));
        notices.addAll(RunNotices.about(report, record.shape, timeout));
        return report.result();
    }

    @Override
    public FilePage read(FileRead request) throws InterruptedException {
        return new GuestFiles(running().agent()).read(request, notices::add);
    }

    @Override
    public WrittenFile write(FileWrite request, byte[] content) throws InterruptedException {
        return new GuestFiles(running().agent()).write(request, content);
    }

    @Override
    public Sandbox spawn(SandboxOptions options) throws InterruptedException {
        Checks.env(options.env());
        Registry registry = service.registry;
        Registry.Key key = options.name()
                .map(name -> new Registry.Key(record.namespace, Checks.name(name)))
                .orElse(null);
        SandboxRecord born = new SandboxRecord(record.namespace, record, record.shape, options);
        if (options.inherit() == SandboxOptions.Inherit.STATE) {
    return spawnFromSnapshot(born, key);
}
Lease child = open(service, registry.locked(() -> registry.hold(registry.add(born, key))), List.of());
        try {
            if (options.inherit() == SandboxOptions.Inherit.FILES) {
                FileCopy.between(running().agent(), child.running().agent(), child.notices::add);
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

    private Sandbox spawnFromSnapshot(SandboxRecord born, Registry.@Nullable Key key) throws InterruptedException {
    Machine machine = running().machine();
    Registry registry = service.registry;
    try {
        Snapshot snapshot;
        record.instance.lock.lockInterruptibly();
        try {
            if (registry.locked(() -> record.users > 1)) {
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
            service.registry.takeSlot(record);
            Instance.Running started = instance.start(service.supply, record, notices::add);
            created |= first;
            restarted.set(!first);
            return started;
        } finally {
            instance.lock.unlock();
        }
    }
}
