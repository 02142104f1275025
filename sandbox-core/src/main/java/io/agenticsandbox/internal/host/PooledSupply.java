package io.agenticsandbox.internal.host;

import static io.agenticsandbox.ErrorCode.NOT_READY;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.pool.Started;
import io.agenticsandbox.internal.pool.Supply;
import io.agenticsandbox.internal.pool.WarmPool;
import io.agenticsandbox.internal.runtime.SandboxRuntime;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.internal.system.Ids;
import io.agenticsandbox.internal.system.ServerFolder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Supplies sandboxes from the chosen runtime, and those of the default shape from a pool. */
final class PooledSupply implements Supply {
    private static final Logger LOG = LoggerFactory.getLogger(PooledSupply.class);

    private final Settings settings;
    private final Shape defaultShape;
    private final ReentrantLock choosing = new ReentrantLock();
    private final Map<Shape, WarmPool> pools = new ConcurrentHashMap<>();
    private final Thread warmUp = Thread.ofVirtual().unstarted(this::warmUp);
    private @Nullable Runtimes runtimes;
    private volatile @Nullable SandboxRuntime runtime;
    private volatile boolean closed;

    private volatile @Nullable RuntimeKind kind;
    private volatile @Nullable Path folder;
    private volatile Consumer<ServerFolder> onFolder = folder -> {};

    PooledSupply(Settings settings) {
        this.settings = settings;
        this.defaultShape = Shape.defaultOf(settings);
    }

    /** The listener hears of the server's folder once that has been made. */
    void start(Consumer<ServerFolder> listener) {
        onFolder = listener;
        warmUp.start();
        Thread.startVirtualThread(() -> Reaper.sweepDeadServers(settings.stateDir()));
    }

    @Override
    public Path newFile() {
        return requireNonNull(folder).resolve("saved-" + Ids.randomHex(8));
    }

    @Override
    public Optional<RuntimeKind> kind() {
        return Optional.ofNullable(kind);
    }

    @Override
    public void prepare(Shape shape) throws InterruptedException {
        try {
            runtime().prepare(shape);
        } catch (IOException e) {
            throw Started.notStarted(e);
        }
    }

    @Override
    public Started take(Shape shape) {
        return pool(shape).take();
    }

    @Override
    public void close() {
        closed = true;
        warmUp.interrupt();
        choosing.lock();
        try {
            synchronized (pools) {
                pools.values().forEach(WarmPool::close);
            }
            if (runtimes != null) {
                runtimes.close();
                runtimes = null;
            }
        } finally {
            choosing.unlock();
        }
    }

    private WarmPool pool(Shape shape) {
        SandboxRuntime chosen = requireNonNull(runtime);
        Callable<Started> starter = () -> Started.fresh(chosen, shape);
        if (!shape.equals(defaultShape)) {
            return new WarmPool(0, starter);
        }
        synchronized (pools) {
            return pools.computeIfAbsent(
                    shape,
                    key -> new WarmPool(closed ? 0 : Math.min(settings.pool(), chosen.mostPooled(shape)), starter));
        }
    }

    /** A failed choice is made again by each call, so that installing a runtime needs no restart. */
    private SandboxRuntime runtime() throws IOException, InterruptedException {
        SandboxRuntime chosen = runtime;
        if (chosen != null) {
            return chosen;
        }
        choosing.lockInterruptibly();
        try {
            if (closed) {
                throw new SandboxException(NOT_READY, "The server is shutting down. Connect again.");
            }
            if (runtimes == null) {
                runtimes = Runtimes.open(settings);
                folder = runtimes.folder().path();
                onFolder.accept(runtimes.folder());
            }
            if (runtime == null) {
                RuntimeKind working = runtimes.choose().runtime();
                runtimes.use(working);
                kind = working;
                runtime = runtimes.get(working);
            }
            return runtime;
        } finally {
            choosing.unlock();
        }
    }

    private void warmUp() {
        try {
            prepare(defaultShape);
            pool(defaultShape).fill();
        } catch (SandboxException e) {
            if (!closed) {
                LOG.warn("{}", e.getMessage());
            }
        } catch (InterruptedException closing) {
            // Nothing is needed any more.
        }
    }
}
