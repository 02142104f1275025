package io.agenticsandbox.server.cli;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.RestClient;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;

/** The operator's commands for all tenants. */
final class AdminCommands {
    private AdminCommands() {}

    static CommandLine addTo(CommandLine group) {
        return group.addSubcommand("ls", new Listing().withConnection())
                .addSubcommand(
                        "stop",
                        StateCommand.ofAnyTenant(
                                "POST", "/stop", "Stop sandboxes of any tenant, by id. Their files stay."))
                .addSubcommand("rm", StateCommand.ofAnyTenant("DELETE", "", "Delete sandboxes of any tenant, by id."))
                .addSubcommand("usage", new UsageReport().withConnection());
    }

    @CommandLine.Command(description = "List every tenant's sandboxes with their CPU time and memory use.")
    static final class Listing extends RemoteCommand {
        @CommandLine.Option(names = "--json", description = "Print JSON.")
        private boolean json;

        @Override
        void run(RestClient server) throws IOException, InterruptedException {
            JsonObject found = server.call("GET", "/admin/sandboxes");
            if (json) {
                System.out.println(Json.pretty(found));
                return;
            }
            Table.print(
                    List.of("ID", "TENANT", "NAME", "STATE", "CPU SECONDS", "MEMORY MIB"),
                    found.objects("sandboxes").stream()
                            .map(one -> List.of(
                                    one.text("id"),
                                    one.text("tenant"),
                                    one.text("name"),
                                    one.text("state"),
                                    one.object("usage")
                                            .number("cpu_seconds")
                                            .map(String::valueOf)
                                            .orElse(""),
                                    one.object("usage")
                                            .integer("memory_bytes")
                                            .map(bytes -> Long.toString(bytes >> 20))
                                            .orElse("")))
                            .toList());
        }
    }

    @CommandLine.Command(description = "Print each tenant's hourly CPU, memory, disk and egress usage as CSV.")
    static final class UsageReport extends RemoteCommand {
        @CommandLine.Option(
                names = "--since",
                paramLabel = "TIME",
                description = "An age such as 24h, or a timestamp. Default: from the beginning.")
        private @Nullable String since;

        @Override
        void run(RestClient server) throws IOException, InterruptedException {
            try (InputStream csv = server.stream(
                            "/admin/usage" + (since == null ? "" : "?since=" + RestClient.encoded(since)))
                    .body()) {
                csv.transferTo(System.out);
            }
        }
    }
}
