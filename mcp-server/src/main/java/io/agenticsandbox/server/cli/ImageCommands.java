package io.agenticsandbox.server.cli;

import io.agenticsandbox.Host;
import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import java.util.List;
import picocli.CommandLine;

/** The operator's view of the image cache. */
final class ImageCommands {
    private ImageCommands() {}

    static CommandLine addTo(CommandLine group) {
        return RemoteImageCommands.addTo(group)
                .addSubcommand("build", new Build().withSettings())
                .addSubcommand("list", new Listing().withSettings())
                .addSubcommand("rm", new Remove().withSettings());
    }

    private static Host host(Values values) {
        ConfiguredCommand.logOnlyWarnings();
        return Host.with(Configuration.of(values, false).settings());
    }

    @CommandLine.Command(description = "Build the runtime's image unless it is cached, and print its location.")
    private static final class Build extends ConfiguredCommand {
        @CommandLine.Option(
                names = "--with",
                paramLabel = "TOOL",
                description = "docker or mmdebstrap. Default: docker if Docker can reach a registry.")
        private ImageBuilder builder = ImageBuilder.AUTO;

        @Override
        int run(Values values) throws InterruptedException {
            System.out.println(host(values).buildImage(builder, System.err::println));
            return 0;
        }
    }

    @CommandLine.Command(description = "List the cached images of every tenant.")
    private static final class Listing extends ConfiguredCommand {
        @Override
        int run(Values values) throws InterruptedException {
            Table.print(
                    List.of("NAME", "FORMS", "SIZE"),
                    host(values).cachedImages().stream()
                            .map(image -> List.of(
                                    image.name(),
                                    String.join(",", image.forms()),
                                    Quantities.formatSize(image.sizeBytes())))
                            .toList());
            return 0;
        }
    }

    @CommandLine.Command(
            description =
                    "Remove images from the cache, even if in use. Restart any server whose base image you remove.")
    private static final class Remove extends ConfiguredCommand {
        @CommandLine.Parameters(
                arity = "1..*",
                paramLabel = "NAME",
                description = "A name from `image list`. Omit the version to remove all versions.")
        private List<String> names = List.of();

        @Override
        int run(Values values) throws InterruptedException {
            for (String name : names) {
                host(values).removeImage(name).forEach(System.out::println);
            }
            return 0;
        }
    }
}
