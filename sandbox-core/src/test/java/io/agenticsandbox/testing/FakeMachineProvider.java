package io.agenticsandbox.testing;

import io.agenticsandbox.Isolation;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Statistics;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.internal.runtime.pool.WarmPool;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** A real pool on a fake runtime. */
public final class FakeMachineProvider implements MachineProvider {
    private static final RuntimeKind KIND = RuntimeKind.BUBBLEWRAP;

    private final FakeRuntime runtime;
    private final ServerFolder folder;
    private final WarmPool pool;

    public FakeMachineProvider(Settings settings, FakeRuntime runtime) throws IOException {
        this.runtime = runtime;
        this.folder = ServerFolder.create(settings.stateDir());
        this.pool = new WarmPool(
                settings.pool(),
                settings.pool(),
                Duration.ofSeconds(1),
                () -> StartedMachine.fresh(runtime, MachineConfig.defaultOf(settings)));
    }

    @Override
    public MachineConfig resolve(MachineConfig config) {
        return config.on(KIND);
    }

    @Override
    public MachineConfig pin(MachineConfig config) {
        return config.withImage(config.image(), runtime.imageVersion(config));
    }

    @Override
    public String rootRefusal(RuntimeKind kind) {
        return runtime.rootRefusal();
    }

    @Override
    public void prepare(MachineConfig config) {
        runtime.prepare(config);
    }

    @Override
    public StartedMachine take(MachineConfig config) {
        return pool.take();
    }

    @Override
    public Place placeOf(MachineConfig config) {
        return new Place(runtime, resolve(config));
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
    public void warm(MachineConfig config, int count) {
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
