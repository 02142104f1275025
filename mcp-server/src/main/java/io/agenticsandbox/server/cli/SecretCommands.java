package io.agenticsandbox.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.RestClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine;

/** secret set, list and rm. */
final class SecretCommands {
    private static final int MAX_INPUT_BYTES = 64 << 10;

    private SecretCommands() {}

    static CommandLine addTo(CommandLine group) {
        return group.addSubcommand("set", new Put().withConnection())
                .addSubcommand("list", new Listing().withConnection())
                .addSubcommand("rm", new Remove().withConnection());
    }

    @CommandLine.Command(
            description =
                    "Store a secret. The value is read from standard input, which keeps it out of the shell's history.")
    static final class Put extends RemoteCommand {
        @CommandLine.Parameters(
                paramLabel = "NAME",
                description = "The environment variable that holds the secret's placeholder in sandboxes.")
        private String name = "";

        @CommandLine.Option(
                names = "--host",
                required = true,
                paramLabel = "HOST",
                description = "A host that may receive the secret. Repeatable.")
        private List<String> hosts = new ArrayList<>();

        @Override
        void run(RestClient server) throws IOException, InterruptedException {
            String value = new String(System.in.readNBytes(MAX_INPUT_BYTES), UTF_8).strip();
            server.send(
                    "PUT",
                    "/secrets/" + RestClient.encoded(name),
                    new JsonObject().put("value", value).put("hosts", hosts));
            System.out.println(name + " is stored. Sandboxes get it when they next start.");
        }
    }

    @CommandLine.Command(description = "List secrets, without their values.")
    static final class Listing extends RemoteCommand {
        @Override
        void run(RestClient server) throws IOException, InterruptedException {
            Table.print(
                    List.of("NAME", "HOSTS", "UPDATED"),
                    server.call("GET", "/secrets").objects("secrets").stream()
                            .map(one -> List.of(
                                    one.text("name"), String.join(",", one.strings("hosts")), one.text("updated_at")))
                            .toList());
        }
    }

    @CommandLine.Command(description = "Delete a secret. Running sandboxes lose access immediately.")
    static final class Remove extends RemoteCommand {
        @CommandLine.Parameters(paramLabel = "NAME", description = "The secret's name.")
        private String name = "";

        @Override
        void run(RestClient server) throws IOException, InterruptedException {
            server.call("DELETE", "/secrets/" + RestClient.encoded(name));
        }
    }
}
