package io.agenticsandbox.internal.image;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.guest.ImageDefinition;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.image.docker.DockerImages;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.schema.InvalidValueException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;

/**
 * One version of an image, and its place in the cache.
 *
 * @param name as the operator gave it
 * @param key names the content, so that a changed definition or a moved Docker tag is a new image
 */
public record Image(String name, String key, Map<String, String> environment, Path cacheDir) {
    /** No Docker image can have this name. */
    public static final String KERNEL = ":kernel";

    private static final String CLAUDE_CODE = "claude-code";

    public static Image resolve(String name, Path cacheDir) throws IOException, InterruptedException {
        if (Recipes.isBuilt(name)) {
            Layer layer = Layer.find(name, cacheDir)
                    .orElseThrow(() -> new SandboxException(
                            NOT_FOUND, "The image " + name + " is no longer in the cache. Build it again."));
            return new Image(name, layer.key(), layer.environment(), cacheDir);
        }
        Optional<ImageDefinition> own = definitionOf(name);
        if (own.isPresent()) {
            String content = own.get().dockerfile() + own.get().setupScript();
            return new Image(
                    name,
                    name.replace(":", "") + "-" + Ids.fingerprint(content),
                    own.get().environment(),
                    cacheDir);
        }
        Optional<DockerImages.Description> found = name.matches("\\w[\\w.:/@-]{0,300}") && !name.contains("..")
                ? new DockerImages(DockerEngine.configured()).find(name)
                : Optional.empty();
        DockerImages.Description image = found.orElseThrow(() -> new SandboxException(
                NOT_FOUND,
                "Docker has no local image " + InvalidValueException.quote(name) + ". Pull or build it first."));
        return new Image(name, "docker-" + Ids.fingerprint(image.id()), image.environment(), cacheDir);
    }

    /** Whether the project defines it. */
    public static boolean isOwn(String name) {
        return definitionOf(name).isPresent();
    }

    /** Empty for an image that comes from Docker or from a recipe. */
    Optional<ImageDefinition> definition() {
        return definitionOf(name);
    }

    private static Optional<ImageDefinition> definitionOf(String name) {
        return switch (name) {
            case Settings.BASE_IMAGE -> Optional.of(ImageDefinition.base());
            case CLAUDE_CODE -> Optional.of(ImageDefinition.claudeCode());
            case "ubuntu-22.04" -> Optional.of(ImageDefinition.ubuntu("jammy"));
            case "ubuntu-24.04" -> Optional.of(ImageDefinition.ubuntu("noble"));
            case KERNEL -> Optional.of(ImageDefinition.kernel());
            default -> Optional.empty();
        };
    }

    public Path disk() {
        return home().resolve("root.ext4");
    }

    /** Holds vmlinux and initramfs.cpio. */
    public Path kit() {
        return home().resolve("kit");
    }

    public Path home() {
        return ImageCache.folderIn(cacheDir).resolve(Recipes.isBuilt(name) ? name : key);
    }

    /** The whole file system as a tar file, from which the forms are made. */
    public Path archive() {
        return home().resolve("rootfs.tar");
    }

    public Path folder() {
        return home().resolve("rootfs");
    }

    /** A copy of the folder with another owner. */
    public Path folderForBuilds() {
        return home().resolve("rootfs-for-builds");
    }

    public String dockerName() {
        return DockerImages.REPOSITORY + ":" + key;
    }

    /** Each form appears whole or not at all. */
    public boolean has(ImageFormat form) throws IOException, InterruptedException {
        return switch (form) {
            case DOCKER ->
                new DockerImages(DockerEngine.configured()).find(dockerName()).isPresent();
            case FOLDER, DISK, KERNEL -> Files.exists(Path.of(location(form)));
        };
    }

    public String location(ImageFormat form) {
        return switch (form) {
            case DOCKER -> dockerName();
            case FOLDER -> folder().toString();
            case DISK -> disk().toString();
            case KERNEL -> kit().toString();
        };
    }
}
