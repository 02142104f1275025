package io.agenticsandbox.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.RestClient;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import picocli.CommandLine;

@CommandLine.Command(description = "Print a sandbox's calls, output and changes of state.")
final class LogsCommand extends RemoteCommand {
    @CommandLine.Parameters(paramLabel = "SANDBOX", description = "The sandbox's name or id.")
    private String sandbox = "";

    @CommandLine.Option(
            names = {"-f", "--follow"},
            description = "Keep printing new entries until the sandbox is deleted.")
    private boolean follow;

    @CommandLine.Option(names = "--since", paramLabel = "TIME", description = "An age such as 1h, or a timestamp.")
    private String since = "";

    @CommandLine.Option(names = "--json", description = "Print each entry as a line of JSON.")
    private boolean json;

    @Override
    void run(RestClient server) throws IOException, InterruptedException {
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(
                server.stream(pathOf(sandbox) + "/logs?follow=" + follow + "&since=" + RestClient.encoded(since))
                        .body(),
                UTF_8))) {
            for (String line = lines.readLine(); line != null && !System.out.checkError(); line = lines.readLine()) {
                if (!line.isEmpty()) {
                    System.out.print(json ? line + "\n" : Table.harmless(text(JsonObject.of(Json.parse(line)))));
                }
            }
        }
    }

    private static String text(JsonObject entry) {
        String time = "[" + entry.text("time").replaceFirst("\\.\\d+", "") + "] ";
        return switch (entry.text("type")) {
            case "output" -> entry.text("text");
            case "image" -> time + "a picture\n";
            case "call.started" -> time + entry.text("operation") + " " + entry.text("input") + "\n";
            case "call" ->
                entry.text("outcome").equals("ok")
                        ? ""
                        : time + entry.text("operation") + ": " + entry.text("outcome")
                                + entry.integer("exit_code")
                                        .map(code -> ", exit code " + code)
                                        .orElse("") + "\n";
            case "process.ended" ->
                time + "process " + entry.text("process") + ": exit code " + entry.get("exit_code") + "\n";
            case "gateway" -> time + "refused " + entry.text("target") + "\n";
            default -> (time + entry.text("type") + " " + entry.text("reason") + entry.text("error")).strip() + "\n";
        };
    }
}
