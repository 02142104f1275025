package io.agenticsandbox.internal.image;

import static java.util.Objects.requireNonNull;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;

/**
 * What a recipe changed in its base, which is all that the cache must keep of a built image.
 *
 * @param key differs from build to build, so that an earlier build's formats are never reused
 * @param base never a built image: a layer includes those that it was built upon
 * @param config that of the whole image
 */
public record Layer(Path folder, String key, String base, String baseKey, String baseVersion, ImageConfig config) {
    static final String DESCRIPTION = "layer.json";
    static final String ARCHIVE = "layer.tar";
    static final String REMOVED = "removed.txt";

    /** Stored in a base's folder. A rebuilt base has newer packages, so its old layers would not match it. */
    private static final String DEPENDENTS = "dependents";

    public static Optional<Layer> find(String id, Path cacheDir) throws IOException {
        Path folder = ImageCache.folderIn(cacheDir).resolve(id);
        try {
            JsonObject stored = JsonObject.of(Json.parse(Files.readAllBytes(folder.resolve(DESCRIPTION))));
            return Optional.of(new Layer(
                    folder,
                    stored.text("key"),
                    stored.text("base"),
                    stored.text("base_key"),
                    stored.string("base_version").orElse(stored.text("base_key")),
                    ImageConfig.read(stored)));
        } catch (NoSuchFileException absent) {
            return Optional.empty();
        }
    }

    static void disownAll(Image base) throws IOException, InterruptedException {
        Folders.delete(base.home().resolve(DEPENDENTS));
    }

    /** The files, folders and links that are new or changed. */
    public Path archive() {
        return folder.resolve(ARCHIVE);
    }

    /** Relative paths, one a line. */
    public Path removed() {
        return folder.resolve(REMOVED);
    }

    /** The version that it was built on, while that is cached. A base from the local Docker engine follows its tag. */
    public Image findBase() throws IOException, InterruptedException {
        boolean isLocal = !Image.isOwn(base) && !OciRegistry.isDigest(baseVersion);
        return Image.resolve(
                base,
                isLocal ? null : baseVersion,
                requireNonNull(requireNonNull(folder.getParent()).getParent()));
    }

    /** Whether the base, given its current key, is still the one that this layer was built on. */
    public boolean fits(String presentBaseKey) {
        return baseKey.equals(presentBaseKey) && Files.exists(mark());
    }

    /** Completes a folder that has the archive and the list. */
    void describe() throws IOException {
        Files.write(
                folder.resolve(DESCRIPTION),
                Json.bytes(new JsonObject()
                        .put("key", key)
                        .put("base", base)
                        .put("base_key", baseKey)
                        .put("base_version", baseVersion)
                        .putAll(config.asJson())));
        for (Path file : Folders.list(folder)) {
            // After a power cut, the folder must not have its final name without its content.
            try (FileChannel written = FileChannel.open(file, StandardOpenOption.WRITE)) {
                written.force(true);
            }
        }
        Folders.createPrivate(folder.resolveSibling(baseKey).resolve(DEPENDENTS));
        Files.createFile(mark());
    }

    Path mark() {
        return folder.resolveSibling(baseKey).resolve(DEPENDENTS).resolve(key);
    }
}
