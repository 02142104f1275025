package io.agenticsandbox.server.cli;

import io.agenticsandbox.Host;
import io.agenticsandbox.ImageBuilder;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Values;
import picocli.CommandLine;

@CommandLine.Command(description = "Build the image for the runtime, unless it is cached, and print where it is.")
final class ImageBuildCommand extends ConfiguredCommand {
    @CommandLine.Option(
            names = "--with",
            paramLabel = "TOOL",
            description = "docker or mmdebstrap. Default: Docker where it reaches a registry.")
    private ImageBuilder builder = ImageBuilder.AUTO;

    @Override
    int run(Values values) throws InterruptedException {
        logOnlyWarnings();
        System.out.println(
                Host.with(Configuration.of(values, false).settings()).buildImage(builder, System.err::println));
        return 0;
    }
}
