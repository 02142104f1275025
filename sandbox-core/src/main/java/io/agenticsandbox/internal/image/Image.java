package io.agenticsandbox.internal.image;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.guest.ImageDefinition;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.image.docker.DockerImages;
import io.agenticsandbox.internal.os.Ids;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One version of an image, and its place in the cache.
 *
 * @param name as the operator gave it
 * @param key names the content, so that a changed definition or a moved tag is a new image
 * @param version what a sandbox stores to get the same content again: a pulled image's digest, and otherwise the key
 */
public record Image(String name, String key, String version, ImageConfig config, Path cacheDir) {
    /** No Docker image can have this name. */
    public static final String KERNEL = ":kernel";

    /** A definition reads its scripts from the jar, so it is made only when its content is needed. */
    private static final Map<String, Supplier<ImageDefinition>> DEFINITIONS = Map.of(
            Settings.BASE_IMAGE,
            ImageDefinition::base,
            "browser",
            ImageDefinition::browser,
            "claude-code",
            ImageDefinition::claudeCode,
            "ubuntu-22.04",
            () -> ImageDefinition.ubuntu("jammy"),
            "ubuntu-24.04",
            () -> ImageDefinition.ubuntu("noble"),
            KERNEL,
            ImageDefinition::kernel);

    /** The versions of the first release, whose sandboxes stored none. They have no {@link GuestLayout#TOOLS}. */
    private static final Map<String, String> FIRST_VERSIONS = Map.of(
            Settings.BASE_IMAGE,
            "base-dbea90e97a47a333",
            "claude-code",
            "claude-code-e2872c35893e64b0",
            "ubuntu-22.04",
            "ubuntu-22.04-965c14b5b3055a90",
            "ubuntu-24.04",
            "ubuntu-24.04-094d79b5fbc29014");

    public Image(String name, String key, Map<String, String> environment, Path cacheDir) {
        this(name, key, key, ImageConfig.of(environment), cacheDir);
    }

    public static Image resolve(String name, Path cacheDir) throws IOException, InterruptedException {
        return resolve(name, null, cacheDir);
    }

    /** Gives the current version in place of one that is gone from the cache and cannot be pulled again. */
    public static Image resolve(String name, @Nullable String version, Path cacheDir)
            throws IOException, InterruptedException {
        if (Recipes.isBuilt(name)) {
            Layer layer = Layer.find(name, cacheDir)
                    .orElseThrow(() -> new SandboxException(
                            NOT_FOUND, "The image " + name + " is no longer in the cache. Build it again."));
            return new Image(name, layer.key(), layer.key(), layer.config(), cacheDir);
        }
        if (!isOwn(name)) {
            return ExternalImages.resolve(name, version, cacheDir);
        }
        Image current = own(name, null, cacheDir);
        Image wanted = own(name, version, cacheDir);
        return wanted.equals(current) || !wanted.isCached() ? current : wanted;
    }

    /** One of the project's images, whether or not that version is cached. */
    public static Image own(String name, @Nullable String version, Path cacheDir) {
        ImageDefinition definition = definitionOf(name).orElseThrow();
        String key = version != null
                ? version
                : name.replace(":", "") + "-" + Ids.fingerprint(definition.dockerfile() + definition.setupScript());
        return new Image(name, key, definition.environment(), cacheDir);
    }

    /** Whether the project defines it. */
    public static boolean isOwn(String name) {
        return DEFINITIONS.containsKey(name);
    }

    public static @Nullable String firstVersionOf(String name) {
        return FIRST_VERSIONS.get(name);
    }

    /** Empty for an earlier version, and for an image that comes from Docker, a registry or a recipe. */
    Optional<ImageDefinition> definition() {
        return definitionOf(name).filter(any -> equals(own(name, null, cacheDir)));
    }

    private static Optional<ImageDefinition> definitionOf(String name) {
        return Optional.ofNullable(DEFINITIONS.get(name)).map(Supplier::get);
    }

    public Map<String, String> environment() {
        return config.environment();
    }

    /** Whether it holds {@link GuestLayout#TOOLS}. */
    public boolean hasTools() {
        return isOwn(name) && !FIRST_VERSIONS.containsValue(key);
    }

    public boolean isPulled() {
        return OciRegistry.isDigest(version);
    }

    /** Stays the same across builds of a recipe, so that a checkpoint still matches a rebuilt image. */
    public String identity() {
        return Recipes.isBuilt(name) ? name : key;
    }

    /** Returns the base of a built image. Any other image returns itself. */
    public Image base() throws IOException, InterruptedException {
        Optional<Layer> layer = Recipes.isBuilt(name) ? Layer.find(name, cacheDir) : Optional.empty();
        return layer.isPresent() ? layer.get().findBase() : this;
    }

    public Path home() {
        return ImageCache.folderIn(cacheDir).resolve(identity());
    }

    /** The whole file system as a tar file, from which the forms are made. */
    public Path archive() {
        return home().resolve("rootfs.tar");
    }

    /** Returns the cache path of a format other than DOCKER. */
    public Path path(ImageFormat form) {
        return home().resolve(
                        switch (form) {
                            case FOLDER -> "rootfs";
                            case OWNED_FOLDER -> "rootfs-owned";
                            case DISK -> "system.ext4";
                            case KERNEL -> "kit";
                            case DOCKER -> throw new IllegalArgumentException("the engine holds that form");
                        });
    }

    public String dockerName() {
        return DockerImages.REPOSITORY + ":" + key;
    }

    /** Each form appears whole or not at all. */
    public boolean has(ImageFormat form) throws IOException, InterruptedException {
        return form == ImageFormat.DOCKER
                ? new DockerImages(DockerEngine.configured()).find(dockerName()).isPresent()
                : Files.exists(path(form));
    }

    /** Whether its forms can be made without its source. */
    boolean isCached() throws InterruptedException {
        try {
            return Files.exists(archive()) || has(ImageFormat.DOCKER);
        } catch (IOException noEngine) {
            return false;
        }
    }

    public String location(ImageFormat form) {
        return form == ImageFormat.DOCKER ? dockerName() : path(form).toString();
    }
}
