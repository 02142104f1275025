package io.agenticsandbox.server.cli;

import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.config.Values;
import io.agenticsandbox.server.http.AccessPolicy;
import io.agenticsandbox.server.http.HttpServer;
import io.agenticsandbox.server.http.Services;
import io.agenticsandbox.server.http.Tls;
import io.agenticsandbox.server.http.TokenFile;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import picocli.CommandLine.Command;

@Command(description = "Serve MCP, the REST API, metrics and the console over HTTP.")
final class ServeCommand extends ConfiguredCommand {
    @Override
    int run(Values values) throws IOException, InterruptedException {
        Configuration configuration = Configuration.of(values, true);
        InetSocketAddress address =
                new InetSocketAddress(values.text(Option.BIND), values.count(Option.PORT, 0, 65_535));
        if (address.isUnresolved()) {
            throw values.wrong(Option.BIND, "an address of this machine");
        }
        AccessPolicy policy = new AccessPolicy(token(configuration, address), values.texts(Option.PUBLIC_HOST));
        if (values.isGiven(Option.TLS_CERT) != values.isGiven(Option.TLS_KEY)) {
            throw new InvalidValueException("--tls-cert and --tls-key go together. Pass both.");
        }
        Optional<Tls> tls = values.path(Option.TLS_CERT)
                .map(chain -> new Tls(chain, values.path(Option.TLS_KEY).orElse(chain)));
        Duration patience = values.duration(Option.DRAIN_TIMEOUT);
        Sandboxes sandboxes = Sandboxes.open(configuration.settings());
        AtomicReference<UrlFile> urlFile = new AtomicReference<>();
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            drainAndClose(sandboxes, patience);
            Optional.ofNullable(urlFile.get()).ifPresent(UrlFile::deleteUnlessReplaced);
        }));
        HttpServer server = HttpServer.outer(Services.of(configuration, sandboxes), address, tls, policy);
        String host =
                address.getHostString().contains(":") ? "[" + address.getHostString() + "]" : address.getHostString();
        String url = (tls.isPresent() ? "https://" : "http://") + host + ":" + server.start();
        urlFile.set(UrlFile.write(configuration.settings().stateDir(), url));
        System.err.println("Serving the console at " + url + "/, REST at " + url + RestSchema.ROOT + ", and MCP at "
                + url + "/mcp and " + url + "/sse");
        HeapCollector.start();
        server.join();
        return 0;
    }

    private static void drainAndClose(Sandboxes sandboxes, Duration patience) {
        try (sandboxes) {
            sandboxes.setDraining(true);
            sandboxes.awaitCalls(patience);
        } catch (InterruptedException hurried) {
            Thread.currentThread().interrupt();
        }
    }

    private static Optional<String> token(Configuration configuration, InetSocketAddress address) throws IOException {
        if (configuration.values().isOn(Option.NO_AUTH)) {
            if (!address.getAddress().isLoopbackAddress()) {
                throw new InvalidValueException(
                        "--no-auth works on loopback only. Leave out --bind, or use the token.");
            }
            return Optional.empty();
        }
        String given = System.getenv().getOrDefault(Values.TOKEN_VARIABLE, "").strip();
        if (!given.isEmpty()) {
            return Optional.of(given);
        }
        String generated = TokenFile.readOrCreate(configuration.settings().stateDir());
        System.err.println("Send the header Authorization: Bearer " + generated);
        return Optional.of(generated);
    }
}
