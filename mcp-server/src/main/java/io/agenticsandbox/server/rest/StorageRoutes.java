package io.agenticsandbox.server.rest;

import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.Images;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Snapshots;
import io.agenticsandbox.Volumes;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Quantities;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Volumes, snapshots and images. */
final class StorageRoutes {
    private static final int MAX_STEPS = 100;

    record VolumeRequest(
            @Nullable String name, String size, @Nullable String mode) {}

    record Volume(String name, long sizeBytes, String mode, String createdAt) {
        static Volume of(Volumes.Info volume) {
            return new Volume(
                    volume.name(),
                    volume.sizeBytes(),
                    volume.readOnly() ? "ro" : "rw",
                    volume.createdAt().toString());
        }
    }

    record VolumeList(List<Volume> volumes) {}

    record ImageRequest(
            @Nullable String base,
            @Nullable List<Step> steps,
            @Nullable String dockerfile,
            @Nullable String context,
            @Nullable Map<String, String> buildArgs,
            @Nullable String sandbox) {}

    record Step(
            @Nullable List<String> apt,
            @Nullable List<String> pip,
            @Nullable List<String> npm,
            @Nullable String run,
            @Nullable Copy copy,
            @Nullable Map<String, String> env) {}

    record Copy(
            String path,
            String content,
            @Nullable String encoding,
            @Nullable String mode) {}

    record Image(
            String id,
            String base,
            int steps,
            String state,
            @Nullable String error,
            String createdAt) {
        static Image of(Images.Info image) {
            return new Image(
                    image.id(),
                    image.base(),
                    image.steps(),
                    image.state().label(),
                    image.error().orElse(null),
                    image.createdAt().toString());
        }
    }

    record ImageList(List<Image> images) {}

    record Snapshot(String id, @Nullable String name, String source, String createdAt) {
        static Snapshot of(Snapshots.Info snapshot) {
            return new Snapshot(
                    snapshot.id(),
                    snapshot.name().orElse(null),
                    snapshot.source(),
                    snapshot.createdAt().toString());
        }
    }

    record SnapshotList(List<Snapshot> snapshots) {}

    private StorageRoutes() {}

    static void addTo(Handlers routes) {
        routes.gives("createVolume", StorageRoutes::createVolume);
        routes.gives(
                "listVolumes",
                call -> new VolumeList(
                        call.session().volumes().list().stream().map(Volume::of).toList()));
        routes.gives(
                "getVolume",
                call -> Volume.of(call.session().volumes().get(call.path().text("name"))));
        routes.does(
                "deleteVolume",
                call -> call.session().volumes().delete(call.path().text("name")));
        routes.gives(
                "createSnapshot",
                call -> Snapshot.of(call.session()
                        .snapshots()
                        .create(call.path().text("sandbox"), call.given().string("name"))));
        routes.gives(
                "listSnapshots",
                call -> new SnapshotList(call.session().snapshots().list().stream()
                        .map(Snapshot::of)
                        .toList()));
        routes.gives(
                "getSnapshot",
                call -> Snapshot.of(call.session().snapshots().get(call.path().text("snapshot"))));
        routes.does(
                "deleteSnapshot",
                call -> call.session().snapshots().delete(call.path().text("snapshot")));
        routes.gives("buildImage", StorageRoutes::buildImage);
        routes.gives(
                "listImages",
                call -> new ImageList(
                        call.session().images().list().stream().map(Image::of).toList()));
        routes.gives(
                "getImage",
                call -> Image.of(call.session().images().get(call.path().text("image"))));
        routes.does(
                "deleteImage",
                call -> call.session().images().delete(call.path().text("image")));
    }

    private static Volume createVolume(RestCall call) {
        VolumeRequest wanted = call.bind(VolumeRequest.class);
        return Volume.of(call.session()
                .volumes()
                .create(
                        Optional.ofNullable(wanted.name()),
                        Quantities.parseSize("size", wanted.size()),
                        "ro".equals(wanted.mode())));
    }

    private static Image buildImage(RestCall call) throws InterruptedException {
        ImageRequest wanted = call.bind(ImageRequest.class);
        boolean hasRecipe = wanted.steps() != null || wanted.dockerfile() != null;
        if (hasRecipe == (wanted.sandbox() != null)
                || (wanted.base() != null && (wanted.dockerfile() != null || !hasRecipe))
                || (wanted.dockerfile() == null && (wanted.context() != null || wanted.buildArgs() != null))) {
            throw new InvalidValueException(
                    "Pass steps (perhaps with base), or dockerfile (perhaps with context, build_args and steps), or sandbox alone.");
        }
        Images images = call.session().images();
        return Image.of(wanted.sandbox() != null ? images.save(wanted.sandbox()) : images.build(recipe(wanted)));
    }

    private static ImageRecipe recipe(ImageRequest wanted) {
        List<Step> steps = requireNonNullElse(wanted.steps(), List.of());
        if (steps.size() > MAX_STEPS) {
            throw new SandboxException(
                    TOO_LARGE, "A recipe may have " + MAX_STEPS + " steps. Join commands in one run step.");
        }
        ImageRecipe recipe = wanted.dockerfile() == null
                ? ImageRecipe.from(requireNonNullElse(wanted.base(), ""))
                : ImageRecipe.fromDockerfile(
                        wanted.dockerfile(),
                        decode(requireNonNullElse(wanted.context(), ""), "context is not valid base64."),
                        requireNonNullElse(wanted.buildArgs(), Map.of()));
        for (Step step : steps) {
            recipe = with(recipe, step);
        }
        return recipe;
    }

    private static ImageRecipe with(ImageRecipe recipe, Step step) {
        List<ImageRecipe> longer = Stream.of(
                        Optional.ofNullable(step.apt()).map(recipe::apt),
                        Optional.ofNullable(step.pip()).map(recipe::pip),
                        Optional.ofNullable(step.npm()).map(recipe::npm),
                        Optional.ofNullable(step.run()).map(recipe::run),
                        Optional.ofNullable(step.env()).map(recipe::env),
                        Optional.ofNullable(step.copy())
                                .map(copy -> recipe.copy(
                                        copy.path(),
                                        content(copy),
                                        Integer.parseInt(requireNonNullElse(copy.mode(), "644"), 8))))
                .flatMap(Optional::stream)
                .toList();
        if (longer.size() != 1) {
            throw new InvalidValueException("Each of steps must have exactly one of apt, pip, npm, run, copy and env.");
        }
        return longer.getFirst();
    }

    private static byte[] content(Copy copy) {
        return "base64".equals(copy.encoding())
                ? decode(
                        copy.content(),
                        "The content of " + quote(copy.path()) + " is not valid base64. For text, leave out encoding.")
                : copy.content().getBytes(UTF_8);
    }

    private static byte[] decode(String base64, String refusal) {
        try {
            return Base64.getDecoder().decode(base64.replaceAll("\\s", ""));
        } catch (IllegalArgumentException e) {
            throw new InvalidValueException(refusal);
        }
    }
}
