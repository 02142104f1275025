package io.agenticsandbox.server.cli;

import static io.agenticsandbox.ErrorCode.NOT_READY;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.RestClient;
import io.agenticsandbox.server.config.SpecParser;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import picocli.CommandLine;

@CommandLine.Command(
        description = "Create a sandbox from a spec in a running server, wait until it runs, and print its id.")
final class CreateCommand extends RemoteCommand {
    @CommandLine.Option(
            names = {"-f", "--file"},
            required = true,
            paramLabel = "FILE",
            description = "An AgentSandbox file, or - for standard input.")
    private String file = "";

    @Override
    void run(RestClient server) throws IOException, InterruptedException {
        if (!file.equals("-") && !Files.isReadable(Path.of(file))) {
            throw new InvalidValueException("The file " + file + " cannot be read.");
        }
        byte[] spec;
        try (InputStream content = file.equals("-") ? System.in : Files.newInputStream(Path.of(file))) {
            spec = content.readNBytes(SpecParser.MAX_BYTES + 1);
        }
        // Parse the spec locally first, so that an error names the file.
        SpecParser.ofRequest(file, spec);
        String id = server.call("POST", "/sandboxes", "application/yaml", HttpRequest.BodyPublishers.ofByteArray(spec))
                .text("id");
        System.out.println(id);
        JsonObject waited = server.call("GET", pathOf(id) + "/wait?timeout=1h");
        if (!waited.flag("ready")) {
            throw new SandboxException(
                    NOT_READY, "The sandbox is " + waited.text("state") + ". " + Table.harmless(waited.text("error")));
        }
    }
}
