package io.agenticsandbox.server.cli;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.server.client.RestClient;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

@CommandLine.Command(description = "Resize a stopped sandbox on a running server.")
final class ResizeCommand extends RemoteCommand {
    @CommandLine.Parameters(paramLabel = "SANDBOX", description = "The sandbox's name or id.")
    private String sandbox = "";

    @CommandLine.Option(names = "--vcpu", paramLabel = "N", description = "The new number of CPUs.")
    private @Nullable Integer vcpu;

    @CommandLine.Option(names = "--memory", paramLabel = "SIZE", description = "The new memory size, such as 4G.")
    private @Nullable String memory;

    @CommandLine.Option(names = "--disk", paramLabel = "SIZE", description = "The new disk size. A disk can only grow.")
    private @Nullable String disk;

    @Override
    void run(RestClient server) throws IOException, InterruptedException {
        JsonObject resized = server.send(
                "PATCH",
                pathOf(sandbox),
                new JsonObject().put("vcpu", vcpu).put("memory", memory).put("disk", disk));
        System.out.println(sandbox + " has vcpu " + resized.get("vcpu") + ", memory "
                + Quantities.formatSize(resized.integer("memory_bytes").orElse(0L)) + " and disk "
                + Quantities.formatSize(resized.integer("disk_bytes").orElse(0L)));
    }
}
