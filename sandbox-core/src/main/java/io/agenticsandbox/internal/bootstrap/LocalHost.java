package io.agenticsandbox.internal.bootstrap;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.CachedImage;
import io.agenticsandbox.Host;
import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.RuntimeReport;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.Tokens;
import io.agenticsandbox.internal.bootstrap.control.ControlClient;
import io.agenticsandbox.internal.bootstrap.control.ControlServer;
import io.agenticsandbox.internal.database.Database;
import io.agenticsandbox.internal.database.StoredTokens;
import io.agenticsandbox.internal.image.ImageCache;
import io.agenticsandbox.internal.image.Recipes;
import io.agenticsandbox.internal.os.net.Trust;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.internal.policy.HostPattern;
import io.agenticsandbox.internal.runtime.firecracker.Release;
import io.agenticsandbox.internal.service.SandboxService;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;
import java.util.function.Consumer;

/** The machine that this process runs on. */
public final class LocalHost implements Host {
    /** Found through {@link ServiceLoader}. */
    public static final class Factory implements Host.Factory {
        @Override
        public Host create(Settings settings) {
            return new LocalHost(settings);
        }
    }

    private interface Job<T> {
        T run(Runtimes runtimes) throws IOException, InterruptedException;
    }

    private final Settings settings;

    private LocalHost(Settings settings) {
        // A runtime that the settings name is not probed, because it may fail only for lack of the image.
        boolean needsLifetime = settings.runtime().equals(Optional.of(RuntimeKind.KUBERNETES))
                && settings.maxLifetime().isEmpty();
        this.settings = needsLifetime ? settings.withMaxLifetime(Duration.ofDays(1)) : settings;
    }

    @Override
    public List<RuntimeReport> diagnose() throws InterruptedException {
        return briefly(runtimes -> {
            List<RuntimeReport> reports = new ArrayList<>();
            for (RuntimeKind kind : RuntimeKind.values()) {
                reports.add(runtimes.get(kind).examine());
            }
            return reports;
        });
    }

    @Override
    public RuntimeReport chooseRuntime() throws InterruptedException {
        return briefly(Runtimes::choose);
    }

    @Override
    public String buildImage(ImageBuilder builder, Consumer<String> progress) throws InterruptedException {
        ImageRecipe recipe = settings.images().get(settings.image());
        if (recipe != null) {
            new LocalHost(settings.withImage(Recipes.flattened(recipe, settings).base())
                            .withImages(Map.of()))
                    .buildImage(builder, progress);
            try (SandboxService service = new LocalHost(settings.withPool(0).withImagePools(Map.of())).open()) {
                return service.buildDefaultImage(progress);
            }
        }
        return briefly(runtimes -> {
            // A named runtime is not probed: the image may be just what it lacks.
            RuntimeKind kind = settings.runtime().isPresent()
                    ? settings.runtime().get()
                    : runtimes.choose().runtime();
            return runtimes.get(kind).buildImage(builder, progress);
        });
    }

    @Override
    public List<CachedImage> cachedImages() throws InterruptedException {
        try {
            return new ImageCache(settings.cacheDir()).list();
        } catch (IOException e) {
            throw new SandboxException(INTERNAL, "The cache could not be read: " + e.getMessage(), e);
        }
    }

    @Override
    public List<String> removeImage(String name) throws InterruptedException {
        try {
            List<String> removed = new ImageCache(settings.cacheDir()).remove(Recipes.imageNamed(name, settings));
            if (removed.isEmpty()) {
                throw new SandboxException(
                        NOT_FOUND,
                        "The cache has no image " + quote(name) + ". `agentic-sandbox image list` shows what it has.");
            }
            return removed;
        } catch (IOException e) {
            throw new SandboxException(INTERNAL, "The image could not be removed: " + e.getMessage(), e);
        }
    }

    @Override
    public void installFirecracker(Consumer<String> progress) throws InterruptedException {
        briefly(runtimes -> Release.pinned()
                .install(
                        Release.folderIn(settings.cacheDir()),
                        new Upstreams(
                                settings.network(), new Trust(settings.network().caFiles())),
                        progress));
    }

    @Override
    public SandboxService open() {
        Settings resolved = settings.withImage(Recipes.imageNamed(settings.image(), settings));
        PooledMachineProvider provider = new PooledMachineProvider(resolved);
        SandboxService service = new SandboxService(resolved, provider);
        provider.start(folder -> service.closeWith(ControlServer.listen(folder, service)));
        try {
            service.start();
            return service;
        } catch (SandboxException e) {
            service.close();
            throw e;
        }
    }

    @Override
    public Tokens tokens() {
        return new StoredTokens(new Database(settings.stateDir()));
    }

    @Override
    public int allow(List<String> hosts) {
        HostPattern.parse(hosts);
        return new ControlClient(settings.stateDir()).allow(hosts);
    }

    @Override
    public int shell(String sandbox, Terminal terminal) throws InterruptedException {
        return new ControlClient(settings.stateDir()).shell(sandbox, terminal);
    }

    private <T> T briefly(Job<T> job) throws InterruptedException {
        try (Runtimes runtimes = Runtimes.open(settings)) {
            return job.run(runtimes);
        } catch (IOException e) {
            throw new SandboxException(INTERNAL, String.valueOf(e.getMessage()), e);
        }
    }
}
