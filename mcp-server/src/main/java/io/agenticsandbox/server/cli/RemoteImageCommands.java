package io.agenticsandbox.server.cli;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;

import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.RestClient;
import io.agenticsandbox.server.config.BuildContext;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** The commands that ask a running server to build an image for the caller's tenant. */
final class RemoteImageCommands {
    private static final Duration POLL_INTERVAL = Duration.ofMillis(300);

    private RemoteImageCommands() {}

    static CommandLine addTo(CommandLine group) {
        return group.addSubcommand("create", new Create().withConnection())
                .addSubcommand("save", new Save().withConnection());
    }

    private static void buildAndPrint(RestClient server, JsonObject request) throws IOException, InterruptedException {
        JsonObject image = server.call(
                "POST", "/images", "application/json", HttpRequest.BodyPublishers.ofString(request.toString()));
        while (image.text("state").equals("building")) {
            Thread.sleep(POLL_INTERVAL);
            image = server.call("GET", "/images/" + image.text("id"));
        }
        if (!image.text("state").equals("ready")) {
            throw new SandboxException(
                    INVALID_ARGUMENT,
                    "The image could not be built. "
                            + image.text("error").lines().map(Table::harmless).collect(Collectors.joining("\n")));
        }
        System.out.println(image.text("id"));
    }

    @CommandLine.Command(description = "Build an image from a Dockerfile in a running server, and print its id.")
    private static final class Create extends RemoteCommand {
        @CommandLine.Parameters(paramLabel = "DIR", description = "The build context.")
        private Path context = Path.of(".");

        @CommandLine.Option(
                names = {"-f", "--file"},
                paramLabel = "FILE",
                description = "Default: DIR/Dockerfile.")
        private @Nullable Path file;

        @CommandLine.Option(names = "--build-arg", paramLabel = "NAME=VALUE", description = "A value for an ARG.")
        private Map<String, String> arguments = new HashMap<>();

        @Override
        void run(RestClient server) throws IOException, InterruptedException {
            Path dockerfile = file != null ? file : context.resolve("Dockerfile");
            if (!Files.isRegularFile(dockerfile) || !Files.isDirectory(context)) {
                throw new InvalidValueException(
                        "The file " + dockerfile + " or the folder " + context + " cannot be read.");
            }
            ImageRecipe.Dockerfile step = (ImageRecipe.Dockerfile) BuildContext.recipeOf(dockerfile, context, arguments)
                    .steps()
                    .getFirst();
            buildAndPrint(
                    server,
                    new JsonObject()
                            .put("dockerfile", step.text())
                            .put("context", step.contextBase64())
                            .put("build_args", arguments));
        }
    }

    @CommandLine.Command(description = "Save a sandbox of a running server as an image, and print the image's id.")
    private static final class Save extends RemoteCommand {
        @CommandLine.Parameters(paramLabel = "SANDBOX", description = "The sandbox's name or id.")
        private String sandbox = "";

        @Override
        void run(RestClient server) throws IOException, InterruptedException {
            buildAndPrint(server, new JsonObject().put("sandbox", sandbox));
        }
    }
}
