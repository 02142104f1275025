package io.agenticsandbox.internal.image;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import io.agenticsandbox.internal.image.docker.DockerImages;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the images that the project does not define: in the cache, in the local Docker engine, or in a registry. */
public final class ExternalImages {
    /** The prefix of an image that is always pulled from a registry. */
    public static final String REGISTRY = "docker://";

    /**
     * The prefix of a local engine's image, used with its own USER and WORKDIR. Without the prefix, a local image gets
     * the sandbox's user and working folder.
     */
    public static final String ENGINE = "docker-daemon:";

    private static final String DESCRIPTION = "image.json";

    private ExternalImages() {}

    /** The name as Docker knows it. */
    public static String referenceOf(String name) {
        return name.replaceFirst("^(" + REGISTRY + "|" + ENGINE + ")", "");
    }

    /** In a pattern, * stands for any text without a slash, and ** for any text. */
    public static boolean matches(String pattern, String name) {
        String expression = Stream.of(referenceOf(pattern).split("\\*\\*", -1))
                .map(part ->
                        Stream.of(part.split("\\*", -1)).map(Pattern::quote).collect(Collectors.joining("[^/]*")))
                .collect(Collectors.joining(".*"));
        return isWellFormed(name)
                && referenceOf(name).matches(expression)
                && name.startsWith(pattern.replace(referenceOf(pattern), ""));
    }

    static Image resolve(String name, @Nullable String version, Path cacheDir)
            throws IOException, InterruptedException {
        if (!isWellFormed(name)) {
            throw new SandboxException(
                    NOT_FOUND,
                    quote(name) + " is no image's name. Write one such as python:3.12 or ghcr.io/owner/name:tag.");
        }
        Optional<Image> found = version == null ? Optional.empty() : cached(name, version, cacheDir);
        if (found.isPresent()) {
            return found.get();
        }
        if (version != null && OciRegistry.isDigest(version)) {
            return described(name, new OciRegistry(referenceOf(name)).at(version), cacheDir);
        }
        found = name.startsWith(REGISTRY) ? Optional.empty() : inEngine(name, cacheDir);
        if (found.isEmpty() && name.startsWith(ENGINE)) {
            throw new SandboxException(
                    NOT_FOUND, "Docker has no local image " + quote(referenceOf(name)) + ". Pull or build it first.");
        }
        Path tag = tagFile(name, cacheDir);
        if (found.isEmpty() && Files.exists(tag)) {
            found = cached(name, Files.readString(tag), cacheDir);
        }
        return found.isPresent() ? found.get() : described(name, new OciRegistry(referenceOf(name)), cacheDir);
    }

    /** Lets later servers find this version with no network, and after its tag has moved. */
    static void record(Image image) throws IOException, InterruptedException {
        ImageConfig whole = image.config().user().isEmpty()
                ? resolve(ENGINE + image.name(), image.version(), image.cacheDir())
                        .config()
                : image.config();
        replace(image.home().resolve(DESCRIPTION), Json.bytes(whole.asJson()));
        Path tag = tagFile(image.name(), image.cacheDir());
        if (image.isPulled()
                && (!Files.exists(tag)
                        || cached(image.name(), Files.readString(tag), image.cacheDir())
                                .isEmpty())) {
            replace(tag, image.version().getBytes(UTF_8));
        }
    }

    private static boolean isWellFormed(String name) {
        return referenceOf(name).matches("\\w[\\w.:/@-]{0,300}") && !name.contains("..") && !Recipes.isBuilt(name);
    }

    private static Optional<Image> cached(String name, String version, Path cacheDir)
            throws IOException, InterruptedException {
        Path file = ImageCache.folderIn(cacheDir).resolve(keyOf(version)).resolve(DESCRIPTION);
        if (!Files.exists(file)) {
            return Optional.empty();
        }
        Image image =
                of(name, version, ImageConfig.read(JsonObject.of(Json.parse(Files.readAllBytes(file)))), cacheDir);
        return image.isCached() ? Optional.of(image) : Optional.empty();
    }

    private static Optional<Image> inEngine(String name, Path cacheDir) throws IOException, InterruptedException {
        try {
            return new DockerImages(DockerEngine.configured())
                    .find(referenceOf(name))
                    .map(local -> of(
                            name,
                            "docker-" + Ids.fingerprint(local.id()),
                            ImageConfig.ofOci(local.config()),
                            cacheDir));
        } catch (IOException noEngine) {
            if (name.startsWith(ENGINE)) {
                throw noEngine;
            }
            return Optional.empty();
        }
    }

    private static Image described(String name, OciRegistry registry, Path cacheDir)
            throws IOException, InterruptedException {
        OciRegistry.Description found = registry.describe();
        return of(name, found.digest(), found.config(), cacheDir);
    }

    private static Image of(String name, String version, ImageConfig config, Path cacheDir) {
        boolean isPlainLocal = !OciRegistry.isDigest(version) && !name.startsWith(ENGINE);
        return new Image(
                name, keyOf(version), version, isPlainLocal ? ImageConfig.of(config.environment()) : config, cacheDir);
    }

    private static String keyOf(String version) {
        return OciRegistry.isDigest(version) ? "oci-" + Ids.fingerprint(version) : version;
    }

    /** Holds the digest that a name was first pulled at. */
    static Path tagFile(String name, Path cacheDir) {
        return cacheDir.resolve("tags").resolve(Ids.fingerprint(referenceOf(name)));
    }

    /** The key that a name was pulled under, for removing it by that name. */
    static Optional<String> pulledKeyOf(String name, Path cacheDir) throws IOException {
        Path tag = tagFile(name, cacheDir);
        return Files.exists(tag) ? Optional.of(keyOf(Files.readString(tag))) : Optional.empty();
    }

    private static void replace(Path file, byte[] content) throws IOException {
        Path partial = Files.createTempFile(Folders.createPrivate(requireNonNull(file.getParent())), "partial", "");
        Files.move(Files.write(partial, content), file, StandardCopyOption.ATOMIC_MOVE);
    }
}
