package io.agenticsandbox.server.cli;

import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.server.config.Configuration;
import io.agenticsandbox.server.config.Option;
import io.agenticsandbox.server.config.Values;
import io.agenticsandbox.server.http.AccessPolicy;
import io.agenticsandbox.server.http.HttpServer;
import io.agenticsandbox.server.http.TokenFile;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Optional;
import picocli.CommandLine.Command;

@Command(description = "Serve MCP over HTTP: /mcp (Streamable HTTP) and /sse.")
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
        HttpServer server = new HttpServer(mcpService(configuration), address, policy);
        String host =
                address.getHostString().contains(":") ? "[" + address.getHostString() + "]" : address.getHostString();
        String url = "http://" + host + ":" + server.start();
        System.err.println("Serving MCP at " + url + "/mcp and " + url + "/sse");
        server.join();
        return 0;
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
