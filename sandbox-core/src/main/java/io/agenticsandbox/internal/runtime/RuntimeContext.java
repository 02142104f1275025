package io.agenticsandbox.internal.runtime;

import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.agent.files.Mounts;
import io.agenticsandbox.internal.image.BackgroundBuilds;
import io.agenticsandbox.internal.image.Image;
import io.agenticsandbox.internal.image.ImageBuild;
import io.agenticsandbox.internal.image.ImageFormat;
import io.agenticsandbox.internal.image.Recipes;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.runtime.cgroup.Cgroups;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What a runtime gets from its server. */
public final class RuntimeContext {
    private final Settings settings;
    private final ServerFolder folder;
    private final BackgroundBuilds builds;
    private final Map<String, Image> images = new ConcurrentHashMap<>();
    private final Set<String> built = ConcurrentHashMap.newKeySet();

    private @Nullable Cgroups cgroups;
    private @Nullable List<Mounts.Mount> mounts;

    public RuntimeContext(Settings settings, ServerFolder folder) {
        this.settings = settings;
        this.folder = folder;
        this.builds = new BackgroundBuilds(settings.queueTimeout());
    }

    public Settings settings() {
        return settings;
    }

    public ServerFolder folder() {
        return folder;
    }

    /** A name means the same image for as long as the server runs, but a built one can be made anew. */
    public Image image(String name) throws IOException, InterruptedException {
        Image image = images.get(name);
        if (image == null || Recipes.isBuilt(name)) {
            image = Image.resolve(name, settings.cacheDir());
            images.put(name, image);
        }
        return image;
    }

    /** Builds the form in the background if it is missing, and waits a while for it. */
    public void awaitImage(String name, ImageFormat form) throws IOException, InterruptedException {
        Image image = image(name);
        if (!built.contains(form + image.key())) {
            builds.await(image, form);
            built.add(form + image.key());
        }
    }

    public String build(String name, ImageFormat form, ImageBuilder builder, Consumer<String> progress)
            throws IOException, InterruptedException {
        ImageBuild.run(image(name), form, builder, progress);
        return image(name).location(form);
    }

    /** Another image than the server's may lack them. */
    public List<String> preloadFor(MachineConfig config) {
        return config.image().equals(settings.image()) ? settings.preload() : List.of();
    }

    /** Where this server may make cgroups. */
    public synchronized Cgroups cgroups() throws IOException {
        if (cgroups == null) {
            cgroups = Cgroups.discover();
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
