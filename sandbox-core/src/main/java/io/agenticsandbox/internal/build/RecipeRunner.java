package io.agenticsandbox.internal.build;

import static io.agenticsandbox.ErrorCode.INTERNAL;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.gateway.Gateway;
import io.agenticsandbox.internal.gateway.GatewayAccount;
import io.agenticsandbox.internal.image.ExternalImages;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageCache;
import io.agenticsandbox.internal.image.ImageConfig;
import io.agenticsandbox.internal.image.Layer;
import io.agenticsandbox.internal.image.Recipes;
import io.agenticsandbox.internal.image.StillBuilding;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.HostFaults;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.internal.runtime.pool.MachineProvider;
import io.agenticsandbox.internal.runtime.pool.StartedMachine;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Runs a recipe's steps as root in a sandbox of their own, and keeps the result in the cache as an image. */
public final class RecipeRunner {
    private static final Duration PAUSE = Duration.ofSeconds(1);

    private final Settings settings;
    private final MachineProvider provider;
    private final Gateway gateway;
    private final ImageCache cache;
    private final Map<String, String> presentBaseKeys = new ConcurrentHashMap<>();

    public RecipeRunner(Settings settings, MachineProvider provider, Gateway gateway) {
        this.settings = settings;
        this.provider = provider;
        this.gateway = gateway;
        this.cache = new ImageCache(settings.cacheDir());
    }

    /** Whether the image is cached and its base is unchanged. */
    public boolean has(String id) {
        try {
            Optional<Layer> layer = Layer.find(id, settings.cacheDir());
            return layer.isPresent() && layer.get().fits(presentBaseKey(layer.get()));
        } catch (IOException unreadable) {
            return false;
        }
    }

    /**
     * Builds on any base, a built image included. The result appears atomically. Throws SandboxException on failure.
     */
    public void build(
            String id, String base, List<ImageRecipe.Step> steps, GatewayAccount account, Consumer<String> log)
            throws InterruptedException {
        steps.forEach(StepCommand::check);
        try {
            makeLayer(id, base, steps, account, log);
        } catch (IOException e) {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            throw HostFaults.of("The build failed on the host", e, "Try again.");
        }
        log.accept("Preparing the image for the runtime");
        try {
            prepare(
                    MachineConfig.defaultOf(settings)
                            .withImage(id)
                            .withMounts(false)
                            .withGpu(false),
                    log);
        } catch (SandboxException e) {
            remove(id);
            throw e;
        }
    }

    /** Removes the image in every format. */
    public void remove(String id) throws InterruptedException {
        try {
            cache.remove(id);
        } catch (IOException e) {
            throw new SandboxException(INTERNAL, "The image could not be removed: " + e + ". Try again.", e);
        }
    }

    private void makeLayer(
            String id, String from, List<ImageRecipe.Step> steps, GatewayAccount account, Consumer<String> log)
            throws IOException, InterruptedException {
        Optional<Layer> earlier = Recipes.isBuilt(from)
                ? Optional.of(
                        Layer.find(from, settings.cacheDir()).orElseThrow(() -> new IOException(from + " was removed")))
                : Optional.empty();
        Image base = earlier.isPresent() ? earlier.get().findBase() : baseFor(from, steps.getFirst());
        MachineProvider.Place place = prepare(
                MachineConfig.defaultOf(settings)
                        .withImage(base.name(), base.version())
                        .withSize(settings.vcpu(), settings.memoryBytes(), settings.maxDiskBytes())
                        .forBuild(),
                log);
        Path partial = provider.folder().createPartialIn(ImageCache.folderIn(settings.cacheDir()));
        try {
            log.accept("Starting a sandbox on " + base.name());
            StartedMachine started = StartedMachine.fresh(place.runtime(), place.config());
            ImageConfig config;
            try {
                gateway.connect(started.machine().agent(), account, null, Map.of(), new JsonObject(), () -> {});
                BuildSandbox sandbox = new BuildSandbox(started.machine().agent(), place.config(), account, log);
                config = sandbox.build(base, earlier, steps, new SavedSandboxes(settings.stateDir()), partial);
            } finally {
                Threads.finish(started::discard);
            }
            cache.publish(id, partial, base, config);
        } finally {
            Threads.finish(() -> Folders.delete(partial));
        }
    }

    /** Waits for as long as an image is being made, which has a deadline of its own. */
    private MachineProvider.Place prepare(MachineConfig config, Consumer<String> log) throws InterruptedException {
        while (true) {
            try {
                provider.prepare(config);
                return provider.placeOf(provider.resolve(config));
            } catch (SandboxException e) {
                if (!(e.getCause() instanceof StillBuilding)) {
                    throw e;
                }
                log.accept("Waiting for " + config.image() + ". "
                        + String.valueOf(e.getMessage()).replaceFirst("^.*?(?=Progress: )", ""));
                Thread.sleep(PAUSE);
            }
        }
    }

    /** Returns the base's current key. If Docker is unreachable, assumes no change: a rebuild would fail too. */
    private String presentBaseKey(Layer layer) {
        try {
            String key = presentBaseKeys.get(layer.key());
            if (key == null) {
                key = layer.findBase().key();
                presentBaseKeys.put(layer.key(), key);
            }
            return key;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return layer.baseKey();
        } catch (IOException | SandboxException e) {
            return layer.baseKey();
        }
    }

    private Image baseFor(String name, ImageRecipe.Step first) throws IOException, InterruptedException {
        String version =
                first instanceof ImageRecipe.Saved saved && !saved.baseVersion().isEmpty() ? saved.baseVersion() : null;
        Image base = Image.resolve(name, version, settings.cacheDir());
        // A Dockerfile inherits the USER and WORKDIR of a local image too.
        return first instanceof ImageRecipe.Dockerfile
                        && !Image.isOwn(name)
                        && base.config().user().isEmpty()
                ? Image.resolve(ExternalImages.ENGINE + name, settings.cacheDir())
                : base;
    }
}
