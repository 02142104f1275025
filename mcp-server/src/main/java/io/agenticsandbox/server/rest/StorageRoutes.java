package io.agenticsandbox.server.rest;

import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.Images;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Volumes;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import java.util.Base64;

/** Volumes and images. */
final class StorageRoutes {
    private StorageRoutes() {}

    static void addTo(Handlers routes) {
        routes.gives(
                "createVolume",
                call -> asJson(call.session()
                        .volumes()
                        .create(
                                call.arguments().string("name"),
                                Quantities.parseSize("size", call.arguments().text("size")),
                                call.arguments().text("mode").equals("ro"))));
        routes.gives(
                "listVolumes",
                call -> new JsonObject()
                        .put(
                                "volumes",
                                call.session().volumes().list().stream()
                                        .map(StorageRoutes::asJson)
                                        .toList()));
        routes.gives(
                "getVolume",
                call -> asJson(call.session().volumes().get(call.arguments().text("name"))));
        routes.does(
                "deleteVolume",
                call -> call.session().volumes().delete(call.arguments().text("name")));
        routes.gives("buildImage", call -> asJson(call.session().images().build(recipe(call.arguments()))));
        routes.gives(
                "listImages",
                call -> new JsonObject()
                        .put(
                                "images",
                                call.session().images().list().stream()
                                        .map(StorageRoutes::asJson)
                                        .toList()));
        routes.gives(
                "getImage",
                call -> asJson(call.session().images().get(call.arguments().text("image"))));
        routes.does(
                "deleteImage",
                call -> call.session().images().delete(call.arguments().text("image")));
    }

    private static ImageRecipe recipe(JsonObject body) {
        if (body.list("steps").size() > 100) {
            throw new SandboxException(TOO_LARGE, "A recipe may have 100 steps. Join commands in one run step.");
        }
        ImageRecipe recipe = ImageRecipe.from(body.text("base"));
        for (JsonObject step : body.objects("steps")) {
            if (step.names().size() != 1) {
                throw new InvalidValueException(
                        "Each of steps must have exactly one of apt, pip, npm, run, copy and env.");
            }
            JsonObject copy = step.object("copy");
            recipe = switch (step.names().iterator().next()) {
                case "apt" -> recipe.apt(step.strings("apt"));
                case "pip" -> recipe.pip(step.strings("pip"));
                case "npm" -> recipe.npm(step.strings("npm"));
                case "run" -> recipe.run(step.text("run"));
                case "env" -> recipe.env(step.stringMap("env"));
                default ->
                    recipe.copy(
                            copy.text("path"),
                            content(copy),
                            Integer.parseInt(copy.string("mode").orElse("644"), 8));
            };
        }
        return recipe;
    }

    private static byte[] content(JsonObject copy) {
        try {
            return copy.text("encoding").equals("base64")
                    ? Base64.getDecoder().decode(copy.text("content").replaceAll("\\s", ""))
                    : copy.text("content").getBytes(UTF_8);
        } catch (IllegalArgumentException e) {
            throw new InvalidValueException("The content of " + quote(copy.text("path"))
                    + " is not valid base64. For text, leave out encoding.");
        }
    }

    private static JsonObject asJson(Volumes.Info volume) {
        return new JsonObject()
                .put("name", volume.name())
                .put("size_bytes", volume.sizeBytes())
                .put("mode", volume.readOnly() ? "ro" : "rw")
                .put("created_at", volume.createdAt().toString());
    }

    private static JsonObject asJson(Images.Info image) {
        return new JsonObject()
                .put("id", image.id())
                .put("base", image.base())
                .put("steps", image.steps())
                .put("state", image.state().label())
                .put("error", image.error().orElse(null))
                .put("created_at", image.createdAt().toString());
    }
}
