package io.agenticsandbox.internal.lifecycle;

import io.agenticsandbox.Administration;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Usage;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.lifecycle.store.UsageStore;
import io.agenticsandbox.internal.runtime.Machine;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;

/** Adds up what each tenant uses under `serve`. A machine is sampled at intervals, and once more before it ends. */
public final class UsageMeter {
    public static final Duration INTERVAL = Duration.ofSeconds(30);

    private record Sample(Instant time, Duration processorTime) {}

    private final Environment env;
    private final Registry registry;
    private final UsageStore store;
    /** Not yet stored, by hour and tenant. */
    private final Map<List<Object>, UsageStore.Row> pending = new ConcurrentHashMap<>();

    private final Map<Machine, Sample> lastSamples = new WeakHashMap<>();
    private final AtomicReference<Instant> disksCountedAt;

    UsageMeter(Environment env, Registry registry, UsageStore store) {
        this.env = env;
        this.registry = registry;
        this.store = store;
        this.disksCountedAt = new AtomicReference<>(env.scheduler().instant());
    }

    public List<Administration.HourlyUsage> since(Instant time) {
        sampleAll();
        return store.since(time);
    }

    public void sampleAll() {
        registry.all().forEach(this::sample);
        List<UsageStore.DiskTotal> disks = store.diskTotals();
        Instant now = env.scheduler().instant();
        double seconds = secondsBetween(disksCountedAt.getAndSet(now), now);
        disks.forEach(total ->
                add(new UsageStore.Row(UsageStore.hourOf(now), total.tenant(), 0, 0, total.bytes() * seconds, 0)));
        flush();
    }

    /** Stores the pending rows. Rows that the database refuses are kept for the next flush. */
    public void flush() {
        List<UsageStore.Row> rows = pending.keySet().stream()
                .flatMap(key -> Stream.ofNullable(pending.remove(key)))
                .toList();
        try {
            if (!rows.isEmpty()) {
                store.add(rows);
            }
        } catch (SandboxException e) {
            rows.forEach(this::add);
            throw e;
        }
    }

    void sample(SandboxController sandbox) {
        RunningMachine running = sandbox.running().orElse(null);
        if (running == null || !env.settings().durable()) {
            return;
        }
        try {
            sandbox.usage().ifPresent(usage -> record(sandbox, running.machine(), usage));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } catch (SandboxException endedMeanwhile) {
            // The machine's usage since its last sample is lost.
        }
    }

    private synchronized void record(SandboxController sandbox, Machine machine, Usage usage) {
        Instant now = env.scheduler().instant();
        // If the Pod was already running, an earlier server has counted its past usage.
        Sample start = machine.past().wasRunning()
                ? new Sample(now, usage.processorTime())
                : new Sample(Objects.requireNonNullElse(sandbox.status().machineStart(), now), Duration.ZERO);
        Sample last = lastSamples.getOrDefault(machine, start);
        Duration processorTime = Collections.max(List.of(last.processorTime(), usage.processorTime()));
        lastSamples.put(machine, new Sample(now, processorTime));
        double seconds = secondsBetween(last.time(), now);
        SandboxSpec spec = sandbox.spec();
        add(new UsageStore.Row(
                UsageStore.hourOf(now),
                spec.tenant().name(),
                processorTime.minus(last.processorTime()).toNanos() / 1e9,
                usage.memoryBytes() * seconds,
                spec.durable() ? 0 : spec.disk() * seconds,
                sandbox.account().takeBytesSent()));
    }

    private void add(UsageStore.Row row) {
        pending.merge(List.of(row.hour(), row.tenant()), row, UsageStore.Row::plus);
    }

    private static double secondsBetween(Instant start, Instant end) {
        return Math.max(0, Duration.between(start, end).toMillis() / 1e3);
    }
}
