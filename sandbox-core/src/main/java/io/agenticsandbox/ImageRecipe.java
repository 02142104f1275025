package io.agenticsandbox;

import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A base image and the steps that change it, in order. Immutable. */
public final class ImageRecipe {
    /** A build step. Each step runs as root in its own sandbox. */
    public sealed interface Step {}

    /** Debian packages. */
    public record Apt(List<String> packages) implements Step {}

    /** Python requirements. */
    public record Pip(List<String> packages) implements Step {}

    /** Node packages, which any folder can then import. */
    public record Npm(List<String> packages) implements Step {}

    /** A command line for bash. */
    public record Run(String command) implements Step {}

    /** A file at an absolute path. */
    public record Copy(String path, String base64, int mode) implements Step {}

    /** Variables for later steps, and for every sandbox of the image. */
    public record Env(Map<String, String> variables) implements Step {}

    /** A Dockerfile's instructions after FROM. The context is a tar file, perhaps gzipped, or empty. */
    public record Dockerfile(String text, String contextBase64, Map<String, String> arguments) implements Step {}

    /**
     * A sandbox's files, as stored by {@link Images#save}. The base version is that of the sandbox's image, or empty.
     */
    public record Saved(String state, String baseVersion) implements Step {}

    private final String base;
    private final List<Step> steps;

    private ImageRecipe(String base, List<Step> steps) {
        this.base = base;
        this.steps = steps;
    }

    /** The base is an image that the operator allows, or the id of a built one. */
    public static ImageRecipe from(String base) {
        return new ImageRecipe(base, List.of());
    }

    /**
     * Creates a recipe whose base is the Dockerfile's FROM image. The build rejects an unsupported instruction, and
     * reports its name and line.
     */
    public static ImageRecipe fromDockerfile(String text, byte[] context, Map<String, String> arguments) {
        return from("").then(new Dockerfile(
                text,
                Base64.getEncoder().encodeToString(context),
                Collections.unmodifiableMap(new TreeMap<>(arguments))));
    }

    public ImageRecipe apt(List<String> packages) {
        return then(new Apt(List.copyOf(packages)));
    }

    public ImageRecipe pip(List<String> packages) {
        return then(new Pip(List.copyOf(packages)));
    }

    public ImageRecipe npm(List<String> packages) {
        return then(new Npm(List.copyOf(packages)));
    }

    public ImageRecipe run(String command) {
        return then(new Run(command));
    }

    public ImageRecipe copy(String path, byte[] content, int mode) {
        return then(new Copy(path, Base64.getEncoder().encodeToString(content), mode));
    }

    public ImageRecipe env(Map<String, String> variables) {
        return then(new Env(Collections.unmodifiableMap(new TreeMap<>(variables))));
    }

    public ImageRecipe then(Step step) {
        return new ImageRecipe(
                base, Stream.concat(steps.stream(), Stream.of(step)).toList());
    }

    public String base() {
        return base;
    }

    public List<Step> steps() {
        return steps;
    }
}
