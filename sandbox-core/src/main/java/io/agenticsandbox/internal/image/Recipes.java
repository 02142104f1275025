package io.agenticsandbox.internal.image;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.TreeMap;

/** Validates, names and stores recipes. The base of a stored recipe is never another recipe. */
public final class Recipes {
    public static final String ID_PREFIX = "img_";
    private static final int MAX_STEPS = 100;
    private static final int MAX_CHARACTERS = 16 << 20;
    private static final int DEEPEST_NAME = 20;

    private Recipes() {}

    public static boolean isBuilt(String image) {
        return image.matches(ID_PREFIX + "[0-9a-f]{32}");
    }

    /** Tenants never share an image, so that none can learn what another has built. */
    public static String idOf(String tenant, ImageRecipe recipe) {
        return recipe.steps().isEmpty()
                ? recipe.base()
                : ID_PREFIX
                        + HexFormat.of()
                                .formatHex(Ids.sha256().digest(Json.bytes(List.of(tenant, asJson(recipe)))), 0, 16);
    }

    /** Resolves the operator's named images, which belong to no tenant. Returns any other name unchanged. */
    public static String imageNamed(String name, Settings settings) {
        ImageRecipe recipe = settings.images().get(name);
        return recipe == null ? name : idOf("", flattened(recipe, settings));
    }

    /**
     * Prepends the steps of the named images that the recipe starts from. If a named image has its own name as its
     * base, that name means the underlying image.
     */
    public static ImageRecipe flattened(ImageRecipe recipe, Settings settings) {
        ImageRecipe flat = withBaseOfDockerfile(recipe);
        Set<String> seen = new HashSet<>();
        for (ImageRecipe under = recipe;
                settings.images().containsKey(flat.base())
                        && !under.equals(settings.images().get(flat.base())); ) {
            if (!seen.add(flat.base()) || seen.size() > DEEPEST_NAME) {
                throw invalid("The images " + seen + " are each other's bases. Break the circle.");
            }
            under = requireNonNull(settings.images().get(flat.base()));
            flat = onTopOf(withBaseOfDockerfile(under), flat.steps());
        }
        return flat;
    }

    /** A recipe that begins with a Dockerfile and names no base takes the one after FROM. */
    public static ImageRecipe withBaseOfDockerfile(ImageRecipe recipe) {
        return recipe.base().isEmpty()
                        && !recipe.steps().isEmpty()
                        && recipe.steps().getFirst() instanceof ImageRecipe.Dockerfile first
                ? onTopOf(
                        ImageRecipe.from(DockerfileParser.parse(first.text(), first.arguments())
                                .base()),
                        recipe.steps())
                : recipe;
    }

    public static ImageRecipe onTopOf(ImageRecipe under, List<ImageRecipe.Step> steps) {
        ImageRecipe whole = under;
        for (ImageRecipe.Step step : steps) {
            whole = whole.then(step);
        }
        return whole;
    }

    public static void check(ImageRecipe recipe) {
        if (recipe.steps().size() > MAX_STEPS || asJson(recipe).toString().length() > MAX_CHARACTERS) {
            throw new SandboxException(
                    TOO_LARGE,
                    "A recipe may have " + MAX_STEPS
                            + " steps and 16 MiB. Download large files in a run step, and list what a Dockerfile does not need in .dockerignore.");
        }
        for (ImageRecipe.Step step : recipe.steps()) {
            switch (step) {
                case ImageRecipe.Apt apt -> checkPackages("apt", apt.packages(), "[a-z0-9][\\w.+:=~/-]*");
                case ImageRecipe.Pip pip -> checkPackages("pip", pip.packages(), "[^-\\s\\p{Cntrl}]\\P{Cntrl}*");
                case ImageRecipe.Npm npm -> checkPackages("npm", npm.packages(), "[^-\\s\\p{Cntrl}]\\P{Cntrl}*");
                case ImageRecipe.Run run ->
                    require(
                            !run.command().isBlank() && !run.command().contains("\0"),
                            "run needs a command, without NUL.");
                case ImageRecipe.Copy copy ->
                    require(
                            copy.path().matches("/\\P{Cntrl}{0,1000}[^/\\p{Cntrl}]")
                                    && !(copy.path() + "/").contains("/../")
                                    && copy.mode() >= 0
                                    && copy.mode() <= 0777,
                            "copy needs a file's absolute path, not " + quote(copy.path()) + ", and a mode up to 777.");
                case ImageRecipe.Env env ->
                    env.variables()
                            .forEach((name, value) -> require(
                                    name.matches("[A-Za-z_]\\w*") && !value.contains("\0"),
                                    "env " + quote(name) + " cannot be set."));
                case ImageRecipe.Dockerfile dockerfile ->
                    DockerfileParser.parse(dockerfile.text(), dockerfile.arguments());
                case ImageRecipe.Saved saved ->
                    require(saved.state().matches("[0-9a-f]{32}"), "Only saving a sandbox makes such a step.");
            }
        }
    }

    public static JsonObject asJson(ImageRecipe recipe) {
        return new JsonObject()
                .put("base", recipe.base())
                .put("steps", recipe.steps().stream().map(Recipes::asJson).toList());
    }

    public static ImageRecipe of(JsonObject stored) {
        return onTopOf(
                ImageRecipe.from(stored.text("base")),
                stored.objects("steps").stream().map(Recipes::stepOf).toList());
    }

    private static JsonObject asJson(ImageRecipe.Step step) {
        return switch (step) {
            case ImageRecipe.Apt apt -> new JsonObject().put("apt", apt.packages());
            case ImageRecipe.Pip pip -> new JsonObject().put("pip", pip.packages());
            case ImageRecipe.Npm npm -> new JsonObject().put("npm", npm.packages());
            case ImageRecipe.Run run -> new JsonObject().put("run", run.command());
            case ImageRecipe.Copy copy ->
                new JsonObject()
                        .put("copy", copy.path())
                        .put("base64", copy.base64())
                        .put("mode", copy.mode());
            case ImageRecipe.Env env -> new JsonObject().put("env", new TreeMap<>(env.variables()));
            case ImageRecipe.Dockerfile dockerfile ->
                new JsonObject()
                        .put("dockerfile", dockerfile.text())
                        .put("context", dockerfile.contextBase64())
                        .put("arguments", new TreeMap<>(dockerfile.arguments()));
            case ImageRecipe.Saved saved ->
                new JsonObject().put("saved", saved.state()).put("base_version", saved.baseVersion());
        };
    }

    private static ImageRecipe.Step stepOf(JsonObject step) {
        return switch (step.names().iterator().next()) {
            case "apt" -> new ImageRecipe.Apt(step.strings("apt"));
            case "pip" -> new ImageRecipe.Pip(step.strings("pip"));
            case "npm" -> new ImageRecipe.Npm(step.strings("npm"));
            case "run" -> new ImageRecipe.Run(step.text("run"));
            case "copy" ->
                new ImageRecipe.Copy(
                        step.text("copy"),
                        step.text("base64"),
                        step.integer("mode").orElseThrow().intValue());
            case "dockerfile" ->
                new ImageRecipe.Dockerfile(step.text("dockerfile"), step.text("context"), step.stringMap("arguments"));
            case "saved" -> new ImageRecipe.Saved(step.text("saved"), step.text("base_version"));
            default -> new ImageRecipe.Env(step.stringMap("env"));
        };
    }

    /** Validates package names. A name with a leading dash would be read as an option. */
    private static void checkPackages(String kind, List<String> packages, String form) {
        require(!packages.isEmpty(), kind + " needs at least one package.");
        packages.forEach(name -> require(
                name.length() <= 500 && name.matches(form),
                quote(name) + " is no " + kind + " package. Pass one name an item."));
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            throw invalid(otherwise);
        }
    }

    private static SandboxException invalid(String message) {
        return new SandboxException(INVALID_ARGUMENT, message);
    }
}
