package io.agenticsandbox.server.cli;

import static io.agenticsandbox.ErrorCode.NOT_READY;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.server.client.RestClient;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.config.Values;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine;

/** A command that manages a running server's sandboxes, through its REST API. */
abstract class RemoteCommand extends ConfiguredCommand {
    abstract void run(RestClient server) throws IOException, InterruptedException;

    final CommandLine withConnection() {
        return withSettings(List.of(Option.URL, Option.STATE_DIR, Option.CA_FILE, Option.CONFIG));
    }

    static String pathOf(String sandbox) {
        return "/sandboxes/" + RestClient.encoded(sandbox);
    }

    /** The state folder's token goes only to the server of that folder. */
    @Override
    final int run(Values values) throws IOException, InterruptedException {
        Path stateDir = stateSettings(values).stateDir();
        Optional<String> own = read(stateDir.resolve(UrlFile.NAME));
        String url = Optional.of(values.text(Option.URL))
                .filter(given -> !given.isEmpty())
                .or(() -> own)
                .orElseThrow(() -> new SandboxException(
                        NOT_READY,
                        "No server runs on " + stateDir
                                + ". Start `agentic-sandbox serve`, or pass its --url or --state-dir."));
        if (!url.matches("https?://[\\w.:\\[\\]-]+(/[\\w./-]*)?")) {
            throw values.wrong(Option.URL, "a URL such as http://127.0.0.1:8080");
        }
        Optional<String> token = Optional.ofNullable(System.getenv(Values.TOKEN_VARIABLE))
                .map(String::strip)
                .filter(given -> !given.isEmpty());
        if (token.isEmpty() && own.equals(Optional.of(url))) {
            token = read(stateDir.resolve("token"));
        }
        run(new RestClient(
                URI.create(url),
                token,
                values.texts(Option.CA_FILE).stream().map(Values::toPath).toList()));
        return 0;
    }

    private static Optional<String> read(Path file) throws IOException {
        return Files.exists(file) ? Optional.of(Files.readString(file).strip()) : Optional.empty();
    }
}
