package io.agenticsandbox.server.metrics;

import io.agenticsandbox.Event;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Statistics;
import io.agenticsandbox.schema.JsonObject;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MultiGauge;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmThreadMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Events update the histograms. Gauges are measured at each scrape, so a sandbox's series disappear with it. */
public final class Metrics {
    private static final Duration[] BUCKETS = Stream.of(1, 5, 10, 25, 100, 250, 1000, 2500, 10_000, 60_000, 600_000)
            .map(Duration::ofMillis)
            .toArray(Duration[]::new);

    private record Reading(Instant time, Duration processorTime) {}

    private final Sandboxes sandboxes;
    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final MultiGauge count = gauge("sandbox.count", "Running sandboxes.");
    private final MultiGauge states = gauge("sandbox.states", "Sandboxes in each state.");
    private final MultiGauge processor =
            gauge("sandbox.cpu.usage", "Cores that a sandbox used since the last scrape, on average.");
    private final MultiGauge memory = gauge("sandbox.memory.bytes", "Memory of a sandbox, as its host measures it.");
    private final MultiGauge lifetime = gauge("sandbox.lifetime.seconds", "Time since a sandbox was created.");
    private final MultiGauge depth = gauge("sandbox.pool.depth", "Started sandboxes that wait for a caller.");
    private final Map<List<String>, AtomicLong> takes = new HashMap<>();
    private final Set<RuntimeKind> runtimes = new TreeSet<>();
    private final ReentrantLock scraping = new ReentrantLock();
    private Map<String, Reading> readings = Map.of();

    public Metrics(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
        new JvmMemoryMetrics().bindTo(registry);
        new JvmThreadMetrics().bindTo(registry);
        sandboxes.listen(this::hear);
    }

    public String scrape() throws InterruptedException {
        scraping.lockInterruptibly();
        try {
            Statistics statistics = sandboxes.statistics();
            count(statistics);
            measure(statistics.sandboxes());
            Map<String, List<Statistics.Pool>> pools =
                    statistics.pools().stream().collect(Collectors.groupingBy(Statistics.Pool::image));
            depth.register(
                    pools.entrySet().stream()
                            .<MultiGauge.Row<?>>map(pool -> MultiGauge.Row.of(
                                    Tags.of("image", pool.getKey()),
                                    pool.getValue().stream()
                                            .mapToInt(Statistics.Pool::depth)
                                            .sum()))
                            .toList(),
                    true);
            pools.forEach((image, ofImage) -> {
                setCounter(
                        "sandbox.pool.hits",
                        "Sandboxes that were ready when they were asked for.",
                        image,
                        ofImage.stream().mapToLong(Statistics.Pool::hits).sum());
                setCounter(
                        "sandbox.pool.misses",
                        "Sandboxes of a pool that had to be waited for.",
                        image,
                        ofImage.stream().mapToLong(Statistics.Pool::misses).sum());
            });
            return registry.scrape();
        } finally {
            scraping.unlock();
        }
    }

    private void hear(Event event) {
        JsonObject details = JsonObject.of(event.details());
        details.number("duration_ms").ifPresent(millis -> {
            Timer.Builder timer = event.type().equals("call")
                    ? Timer.builder("sandbox.call")
                            .description("Calls, from request to result.")
                            .tags("operation", details.text("operation"), "outcome", details.text("outcome"))
                    : Timer.builder("sandbox.start")
                            .description("Starts of machines, from the pool or not.")
                            .tags("runtime", details.text("runtime"));
            timer.serviceLevelObjectives(BUCKETS)
                    .register(registry)
                    .record((long) (millis.doubleValue() * 1e6), TimeUnit.NANOSECONDS);
        });
    }

    /** Counts sandboxes. A runtime that no longer has sandboxes is still reported, with 0. */
    private void count(Statistics statistics) {
        List<SandboxInfo> all =
                statistics.sandboxes().stream().map(Statistics.Entry::info).toList();
        statistics.runtime().ifPresent(runtimes::add);
        all.forEach(info -> runtimes.add(info.runtime()));
        count.register(
                runtimes.stream()
                        .<MultiGauge.Row<?>>map(runtime -> MultiGauge.Row.of(
                                Tags.of("runtime", runtime.label()),
                                all.stream()
                                        .filter(info ->
                                                info.runtime() == runtime && info.state() == SandboxInfo.State.RUNNING)
                                        .count()))
                        .toList(),
                true);
        states.register(
                Stream.of(SandboxInfo.State.values())
                        .<MultiGauge.Row<?>>map(state -> MultiGauge.Row.of(
                                Tags.of("state", state.label()),
                                all.stream()
                                        .filter(info -> info.state() == state)
                                        .count()))
                        .toList(),
                true);
    }

    private void measure(List<Statistics.Entry> entries) {
        Instant now = Instant.now();
        Map<String, Reading> latest = new HashMap<>();
        List<MultiGauge.Row<?>> processors = new ArrayList<>();
        List<MultiGauge.Row<?>> memories = new ArrayList<>();
        List<MultiGauge.Row<?>> lifetimes = new ArrayList<>();
        for (Statistics.Entry entry : entries) {
            SandboxInfo info = entry.info();
            Tags tags = Tags.of(
                    "sandbox",
                    info.id(),
                    "tenant",
                    entry.tenant(),
                    "runtime",
                    info.runtime().label());
            lifetimes.add(MultiGauge.Row.of(
                    tags, Duration.between(info.createdAt(), now).toMillis() / 1e3));
            entry.usage().ifPresent(usage -> {
                Reading last = readings.getOrDefault(info.id(), new Reading(info.createdAt(), Duration.ZERO));
                // CPU time restarts from zero on a new machine.
                Duration used = usage.processorTime().compareTo(last.processorTime()) < 0
                        ? Duration.ZERO
                        : usage.processorTime().minus(last.processorTime());
                processors.add(MultiGauge.Row.of(
                        tags,
                        Math.min(
                                info.vcpu(),
                                (double) used.toMillis()
                                        / Math.max(
                                                1,
                                                Duration.between(last.time(), now)
                                                        .toMillis()))));
                memories.add(MultiGauge.Row.of(tags, usage.memoryBytes()));
                latest.put(info.id(), new Reading(now, usage.processorTime()));
            });
        }
        readings = latest;
        processor.register(processors, true);
        memory.register(memories, true);
        lifetime.register(lifetimes, true);
    }

    private void setCounter(String name, String meaning, String image, long value) {
        takes.computeIfAbsent(List.of(name, image), key -> {
                    AtomicLong total = new AtomicLong();
                    FunctionCounter.builder(name, total, AtomicLong::get)
                            .description(meaning)
                            .tags("image", image)
                            .register(registry);
                    return total;
                })
                .set(value);
    }

    private MultiGauge gauge(String name, String meaning) {
        return MultiGauge.builder(name).description(meaning).register(registry);
    }
}
