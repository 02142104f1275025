package io.agenticsandbox.internal.bootstrap;

import static io.agenticsandbox.ErrorCode.NOT_READY;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.Isolation;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Statistics;
import io.agenticsandbox.internal.image.Recipes;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import io.agenticsandbox.internal.runtime.SharedLayer;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.runtime.pool.WarmPool;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Supplies sandboxes from the runtimes that work here, and those of some configurations from pools. */
final class PooledMachineProvider implements MachineProvider {
    private static final Duration MAX_SWEEP_TIME = Duration.ofMinutes(1);
    private static final Duration SWEEP_PAUSE = Duration.ofMillis(50);
    private static final Duration QUIET_TIME = Duration.ofSeconds(30);
    private static final Duration NODE_PRESTART_TIME = Duration.ofMinutes(10);

    private final Settings settings;
    private final ReentrantLock choosing = new ReentrantLock();
    private final Map<RuntimeKind, SandboxRuntime> working = new ConcurrentHashMap<>();
    private final Map<RuntimeKind, Isolation> isolations = new ConcurrentHashMap<>();
    private final Map<MachineConfig, WarmPool> pools = new ConcurrentHashMap<>();
    /** Minimum pool sizes by image, for sandboxes that otherwise have the default configuration. */
    private final Map<String, Integer> floors = new ConcurrentHashMap<>();

    /** Image versions by runtime and image, because a pool's configuration names no version. */
    private final Map<String, String> currentVersions = new ConcurrentHashMap<>();

    private @Nullable Runtimes runtimes;
    private volatile boolean closed;
    private volatile Instant startsNodeUntil = Instant.MIN;
    private volatile @Nullable RuntimeKind kind;
    private volatile Consumer<ServerFolder> onFolder = folder -> {};

    PooledMachineProvider(Settings settings) {
        this.settings = settings;
        floors.put(settings.image(), settings.pool());
    }

    /** Starts the provider. Calls the listener with the server's folder once that folder exists. */
    void start(Consumer<ServerFolder> listener) {
        onFolder = listener;
        Thread.startVirtualThread(() -> Reaper.sweepDeadServers(settings.stateDir()));
    }

    @Override
    public ServerFolder folder() {
        return runtimes().folder();
    }

    @Override
    public Optional<RuntimeKind> kind() {
        return Optional.ofNullable(kind);
    }

    /** Retries a failed runtime selection on every call, so that installing a runtime needs no restart. */
    @Override
    public MachineConfig resolve(MachineConfig config) throws InterruptedException {
        RuntimeKind wanted = config.runtime() == null ? kind : config.runtime();
        if (wanted != null && working.containsKey(wanted)) {
            return config.on(wanted);
        }
        choosing.lockInterruptibly();
        try {

            if (config.runtime() == null && kind == null) {
                kind = use(runtimes().choose(settings.runtime()));
            } else if (wanted != null && !working.containsKey(wanted)) {
                use(runtimes().choose(Optional.of(wanted)));
            }
            return config.on(requireNonNull(wanted == null ? kind : wanted));
        } catch (IOException e) {
            throw StartedMachine.notStarted(e);
        } finally {
            choosing.unlock();
        }
    }

    @Override
    public MachineConfig pin(MachineConfig config) throws InterruptedException {
        if (config.imageVersion() != null || Recipes.isBuilt(config.image())) {
            return config;
        }
        Place place = placeOf(config);
        try {
            String version = place.runtime().imageVersion(place.config());
            if (version != null) {
                currentVersions.put(place.config().runtime() + " " + config.image(), version);
            }
            return config.withImage(config.image(), version);
        } catch (IOException | SandboxException reportedByPrepare) {
            return config;
        }
    }

    @Override
    public String rootRefusal(RuntimeKind runtime) {
        return Optional.ofNullable(working.get(runtime))
                .map(SandboxRuntime::rootRefusal)
                .orElse("");
    }

    @Override
    public void prepare(MachineConfig config) throws InterruptedException {
        Place place = placeOf(resolve(config));
        try {
            place.runtime().prepare(place.config());
        } catch (IOException e) {
            throw StartedMachine.notStarted(e);
        }
    }

    @Override
    public Place placeOf(MachineConfig config) {
        RuntimeKind chosen = requireNonNull(config.runtime() == null ? kind : config.runtime());
        SandboxRuntime runtime = requireNonNull(working.get(chosen));
        boolean isCurrent = Objects.equals(config.imageVersion(), currentVersions.get(chosen + " " + config.image()));
        return new Place(
                runtime,
                (isCurrent ? config.withImage(config.image(), null) : config)
                        .on(chosen)
                        .withPreserved(config.preserved() && runtime.storesPreservedApart()));
    }

    @Override
    public Isolation isolationOf(RuntimeKind runtime) {
        return isolations.getOrDefault(runtime, runtime.isolation());
    }

    @Override
    public boolean outlastsServers(RuntimeKind runtime) {
        return runtimes().get(runtime).outlastsServers();
    }

    @Override
    public void expectTake(MachineConfig config) {
        WarmPool pool = pools.get(placeOf(config).config());
        if (pool != null) {
            pool.pingNext();
        }
    }

    @Override
    public StartedMachine take(MachineConfig config) {
        return pool(config).take();
    }

    @Override
    public void warm(MachineConfig config, int count) throws InterruptedException {
        floors.put(config.image(), count);
        prepare(config);
        pool(pin(config)).fill();
    }

    @Override
    public void noteJavaScriptUse() {
        startsNodeUntil = Instant.now().plus(NODE_PRESTART_TIME);
    }

    @Override
    public List<Statistics.Pool> pools() {
        return pools.entrySet().stream()
                .map(pool -> pool.getValue().statistics(pool.getKey().image()))
                .toList();
    }

    @Override
    public void erase(String name, RuntimeKind runtime) throws IOException, InterruptedException {
        runtimes().get(runtime).erase(name);
        SharedLayer.deleteStored(folder().stored(name));
    }

    @Override
    public boolean awaitEndOf(String server) throws InterruptedException {
        Path other = folder().path().resolveSibling(server);
        long deadline = System.nanoTime() + MAX_SWEEP_TIME.toNanos();
        // The other server's reaper may be sweeping. Only the folder's removal shows that it has finished.
        while (Files.exists(other)
                && !ServerFolder.isAlive(other)
                && Reaper.sweep(other, List.of())
                && System.nanoTime() < deadline) {
            Thread.sleep(SWEEP_PAUSE);
        }
        return !Files.exists(other);
    }

    @Override
    public void close() {
        closed = true;
        choosing.lock();
        try {
            synchronized (pools) {
                pools.values().forEach(WarmPool::close);
            }
            takeRuntimes().ifPresent(Runtimes::close);
        } finally {
            choosing.unlock();
        }
    }

    private WarmPool pool(MachineConfig wanted) {
        Place place = placeOf(wanted);
        Callable<StartedMachine> starter = () -> StartedMachine.fresh(place.runtime(), place.config());
        Optional<Integer> floor = Optional.ofNullable(floors.get(wanted.image()))
                .filter(count -> kind != null
                        && MachineConfig.defaultOf(settings)
                                .withImage(wanted.image())
                                .on(kind)
                                .equals(place.config()));
        if (floor.isEmpty()) {
            return new WarmPool(0, 0, QUIET_TIME, starter);
        }
        synchronized (pools) {
            return pools.computeIfAbsent(place.config(), config -> {
                int most = closed || floor.get() == 0
                        ? 0
                        : Math.min(
                                Math.max(floor.get(), settings.maxPool()),
                                place.runtime().maxPooled(config));
                return new WarmPool(
                        Math.min(floor.get(), most),
                        most,
                        QUIET_TIME,
                        most == 0
                                ? starter
                                : () -> starter.call().rehearsed(Instant.now().isBefore(startsNodeUntil)));
            });
        }
    }

    private RuntimeKind use(RuntimeReport report) throws IOException {
        RuntimeKind chosen = report.runtime();
        isolations.put(chosen, report.isolation());
        runtimes().use(chosen);
        working.put(chosen, runtimes().get(chosen));
        return chosen;
    }

    private synchronized Runtimes runtimes() {
        if (runtimes == null) {
            if (closed) {
                throw new SandboxException(NOT_READY, "The server is shutting down. Connect again.");
            }
            runtimes = Runtimes.open(settings);
            onFolder.accept(runtimes.folder());
        }
        return runtimes;
    }

    private synchronized Optional<Runtimes> takeRuntimes() {
        Optional<Runtimes> taken = Optional.ofNullable(runtimes);
        runtimes = null;
        return taken;
    }
}
