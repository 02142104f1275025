package io.agenticsandbox.server.cli;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.RestClient;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine;

@CommandLine.Command(description = "List a running server's sandboxes.")
final class ListCommand extends RemoteCommand {
    @CommandLine.Option(
            names = {"-l", "--label"},
            paramLabel = "KEY=VALUE",
            description = "List only sandboxes with this label. Repeatable.")
    private List<String> labels = new ArrayList<>();

    @CommandLine.Option(names = "--json", description = "Print JSON.")
    private boolean json;

    @Override
    void run(RestClient server) throws IOException, InterruptedException {
        JsonObject found = server.call(
                "GET",
                "/sandboxes?all_namespaces=true"
                        + labels.stream()
                                .map(label -> "&label=" + RestClient.encoded(label))
                                .collect(Collectors.joining()));
        if (json) {
            System.out.println(Json.pretty(found));
            return;
        }
        Table.print(
                List.of("ID", "NAME", "STATE", "RUNTIME", "CREATED", "LABELS"),
                found.objects("sandboxes").stream()
                        .map(one -> List.of(
                                one.text("id"),
                                one.text("name"),
                                one.text("state"),
                                one.text("runtime"),
                                one.text("created_at").replaceFirst("\\.\\d+", ""),
                                one.stringMap("labels").entrySet().stream()
                                        .map(String::valueOf)
                                        .collect(Collectors.joining(","))))
                        .toList());
    }
}
