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
import java.util.Optional;

/** The running server that a command talks to, and the token for it. */
record ServerAddress(String url, Optional<String> token) {
    /** Finds the server. The state folder's token is sent only to the server that uses that folder. */
    static ServerAddress of(Values values) throws IOException {
        Path stateDir = ConfiguredCommand.stateSettings(values).stateDir();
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
        return new ServerAddress(url, token);
    }

    static RestClient connect(Values values) throws IOException {
        ServerAddress server = of(values);
        return new RestClient(
                URI.create(server.url()),
                server.token(),
                values.texts(Option.CA_FILE).stream().map(Values::toPath).toList());
    }

    private static Optional<String> read(Path file) throws IOException {
        return Files.exists(file) ? Optional.of(Files.readString(file).strip()) : Optional.empty();
    }
}
