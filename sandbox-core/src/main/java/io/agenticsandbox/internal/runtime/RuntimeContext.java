package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.image.BackgroundBuilds;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageBuild;
import io.agenticsandbox.internal.image.ImageFormat;
import io.agenticsandbox.internal.image.Recipes;
import io.agenticsandbox.internal.image.StillBuilding;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.cgroup.Cgroups;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The settings and services that a server provides to its runtimes. */
public final class RuntimeContext {
    private final Settings settings;
    private final ServerFolder folder;
    private final BackgroundBuilds builds;
    private final Map<String, Image> images = new ConcurrentHashMap<>();
    private final Set<String> built = ConcurrentHashMap.newKeySet();
    private final Map<String, Image> bases = new ConcurrentHashMap<>();
    private final DiskWatch diskWatch = new DiskWatch();

    private @Nullable Cgroups cgroups;
    private @Nullable List<Mounts.Mount> mounts;

    public RuntimeContext(Settings settings, ServerFolder folder) {
        this.settings = settings;
        this.folder = folder;
        this.builds = new BackgroundBuilds(settings.queueTimeout(), settings.maxDiskBytes());
    }

    public Settings settings() {
        return settings;
    }

    public ServerFolder folder() {
        return folder;
    }

    /** A name means the same image for as long as the server runs, but a built one can be made anew. */
    public Image image(String name) throws IOException, InterruptedException {
        return image(name, null);
    }

    public Image image(MachineConfig config) throws IOException, InterruptedException {
        return image(config.image(), config.imageVersion());
    }

    private Image image(String name, @Nullable String version) throws IOException, InterruptedException {
        Image image = images.get(name);
        if (image == null || (version != null && !image.version().equals(version))) {
            image = version == null ? null : images.get(name + " " + version);
        }
        if (image == null || Recipes.isBuilt(name)) {
            image = Image.resolve(name, version, settings.cacheDir());
            images.put(version == null ? name : name + " " + version, image);
        }
        return image;
    }

    /** Builds the form in the background if it is missing, and waits a while for it. */
    public void awaitImage(Image image, ImageFormat form) throws IOException, InterruptedException {
        if (built.contains(form + image.key())) {
            return;
        }
        try {
            builds.await(image, form);
        } catch (SandboxException e) {
            // Forgets a failed pull, because the tag may be corrected before the next attempt.
            images.values()
                    .removeIf(one -> one.equals(image) && one.isPulled() && !(e.getCause() instanceof StillBuilding));
            throw e;
        }
        built.add(form + image.key());
    }

    /** Waits for an image and for what its agent runs on. */
    public void awaitImageAndTools(Image image, ImageFormat form) throws IOException, InterruptedException {
        awaitImage(image, form);
        toolsFor(image, form);
    }

    /**
     * The image whose tools folder a sandbox of this one gets: its own base's, or else the base image's. Images that ran on
     * their own Python in the first release go on doing so until the base image is built.
     */
    public Optional<Image> toolsFor(Image image, ImageFormat form) throws IOException, InterruptedException {
        Image under = bases.get(image.key());
        if (under == null) {
            under = image.base();
            bases.put(image.key(), under);
        }
        Image tools = under.hasTools() ? under : image(Settings.BASE_IMAGE);
        if (!built.contains(form + tools.key()) && under.config().user().isEmpty() && !tools.has(form)) {
            return Optional.empty();
        }
        awaitImage(tools, form);
        return Optional.of(tools);
    }

    /** Builds the settings' image in this process, and the base image too if that one needs its tools. */
    public String build(ImageFormat form, ImageBuilder builder, Consumer<String> progress)
            throws IOException, InterruptedException {
        Image image = image(settings.image());
        String location = build(image, form, builder, progress);
        if (!image.config().user().isEmpty()) {
            build(image(Settings.BASE_IMAGE), form, builder, progress);
        }
        return location;
    }

    public String build(Image image, ImageFormat form, ImageBuilder builder, Consumer<String> progress)
            throws IOException, InterruptedException {
        try {
            ImageBuild.run(image, form, builder, settings.maxDiskBytes(), progress);
        } catch (IOException e) {
            ImageBuild.forgetIfEmpty(image);
            throw image.isPulled()
                    ? new IOException("The image " + image.name() + " cannot be pulled: " + e.getMessage() + ".", e)
                    : e;
        }
        return image.location(form);
    }

    public DiskWatch diskWatch() {
        return diskWatch;
    }

    /** Returns the modules to preload. Only the server's own image gets any, as other images may lack them. */
    public List<String> preloadFor(MachineConfig config) {
        return config.image().equals(settings.image()) ? settings.preload() : List.of();
    }

    /** Where this server may make cgroups. */
    public synchronized Cgroups cgroups() throws IOException, InterruptedException {
        if (cgroups == null) {
            cgroups = Cgroups.acquire();
            cgroups.recordIn(folder);
        }
        return cgroups;
    }

    public synchronized List<Mounts.Mount> mounts(MachineConfig config) throws IOException {
        if (!config.hasMounts()) {
            return List.of();
        }
        if (mounts == null) {
            mounts = Mounts.prepare(settings.files().mounts(), folder);
        }
        return mounts;
    }
}
