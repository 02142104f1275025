package io.agenticsandbox.testing;

import io.agenticsandbox.Isolation;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Statistics;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.runtime.pool.Started;
import io.agenticsandbox.internal.runtime.pool.Supply;
import io.agenticsandbox.internal.runtime.pool.WarmPool;
import io.agenticsandbox.internal.runtime.Shape;
import io.agenticsandbox.internal.os.ServerFolder;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** A real pool on a fake runtime. */
public final class FakeSupply implements Supply {
    private static final RuntimeKind KIND = RuntimeKind.BUBBLEWRAP;

    private final FakeRuntime runtime;
    private final ServerFolder folder;
    private final WarmPool pool;

    public FakeSupply(Settings settings, FakeRuntime runtime) throws IOException {
        this.runtime = runtime;
        this.folder = ServerFolder.create(settings.stateDir());
        this.pool = new WarmPool(
                settings.pool(),
                settings.pool(),
                Duration.ofSeconds(1),
                () -> Started.fresh(runtime, Shape.defaultOf(settings)));
    }

    @Override
    public Shape resolve(Shape shape) {
        return shape.on(KIND);
    }

    @Override
    public void prepare(Shape shape) {
        runtime.prepare(shape);
    }

    @Override
    public Started take(Shape shape) {
        return pool.take();
    }

    @Override
    public Place placeOf(Shape shape) {
        return new Place(runtime, resolve(shape));
    }

    @Override
    public void erase(String name, RuntimeKind kind) {
        runtime.erase(name);
    }

    @Override
    public boolean awaitEndOf(String server) {
        return true;
    }

    @Override
    public ServerFolder folder() {
        return folder;
    }

    @Override
    public Optional<RuntimeKind> kind() {
        return Optional.of(KIND);
    }

    @Override
    public Isolation isolationOf(RuntimeKind kind) {
        return kind.isolation();
    }

    @Override
    public boolean outlastsServers(RuntimeKind kind) {
        return runtime.outlastsServers();
    }

    @Override
    public void warm(Shape shape, int count) {
        pool.fill();
    }

    @Override
    public List<Statistics.Pool> pools() {
        return List.of(pool.statistics(Settings.BASE_IMAGE));
    }

    @Override
    public void close() {
        pool.close();
        Duplex.closeQuietly(folder::close);
    }
}
