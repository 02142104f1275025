package io.agenticsandbox.server.config;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The images in the config file: recipes that every tenant may use by name, each with an optional pool. */
final class NamedImages {
    private static final List<String> STEPS = List.of("apt", "pip", "npm", "run", "copy", "env");

    private NamedImages() {}

    static Settings applyTo(Settings settings, Values values) {
        Map<String, ImageRecipe> recipes = new HashMap<>();
        Map<String, Integer> pools = new HashMap<>();
        for (Node image : values.section("images")) {
            ImageRecipe recipe = start(image.only("base", "dockerfile", "build_args", "steps", "pool"));
            for (Node step : image.get("steps").items()) {
                recipe = with(recipe, step.only(STEPS.toArray(String[]::new)));
            }
            if (recipes.put(image.key(), recipe) != null) {
                throw image.refusal("is set twice. Keep one.");
            }
            image.get("pool").as(pool -> pool.count(0, 1000)).ifPresent(count -> pools.put(image.key(), count));
        }
        return settings.withImages(recipes).withImagePools(pools);
    }

    /** A Dockerfile's context is its folder. */
    private static ImageRecipe start(Node image) {
        Node dockerfile = image.get("dockerfile");
        if (dockerfile.isPresent()
                ? image.get("base").isPresent()
                : image.get("build_args").isPresent()) {
            throw image.refusal("takes either base, or dockerfile with its build_args.");
        }
        if (!dockerfile.isPresent()) {
            return ImageRecipe.from(image.get("base").optionalText().orElse(Settings.BASE_IMAGE));
        }
        try {
            return BuildContext.recipeOf(
                    dockerfile.path(),
                    dockerfile.path().resolveSibling(""),
                    image.get("build_args").pairs());
        } catch (IOException e) {
            throw dockerfile.refusal("or its folder cannot be read: " + e + ".");
        }
    }

    private static ImageRecipe with(ImageRecipe recipe, Node step) {
        List<String> kinds =
                STEPS.stream().filter(kind -> step.get(kind).isPresent()).toList();
        if (kinds.size() != 1) {
            throw step.refusal(
                    "must each have one of " + String.join(", ", STEPS) + ". Begin a new item for the next.");
        }
        Node value = step.get(kinds.getFirst());
        return switch (kinds.getFirst()) {
            case "apt" -> recipe.apt(value.texts());
            case "pip" -> recipe.pip(value.texts());
            case "npm" -> recipe.npm(value.texts());
            case "run" -> recipe.run(value.text());
            case "env" -> recipe.env(value.pairs());
            default -> copy(recipe, value.only("from", "path"));
        };
    }

    private static ImageRecipe copy(ImageRecipe recipe, Node copy) {
        Path source = copy.get("from").path();
        try (InputStream content = Files.newInputStream(source)) {
            // Read more than the recipe's limit, so that an oversized file is rejected instead of truncated.
            return recipe.copy(
                    copy.get("path").text(), content.readNBytes(17 << 20), Files.isExecutable(source) ? 0755 : 0644);
        } catch (IOException e) {
            throw copy.refusal("cannot read the file " + source + ".");
        }
    }
}
