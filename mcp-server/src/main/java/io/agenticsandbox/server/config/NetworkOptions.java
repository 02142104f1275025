package io.agenticsandbox.server.config;

import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Network;
import io.agenticsandbox.schema.InvalidValueException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The gateway's flags. The core checks the patterns themselves. */
final class NetworkOptions {
    private NetworkOptions() {}

    static Network read(Values values, boolean shared) {
        Map<String, String> routes = new HashMap<>();
        for (String route : values.texts(Option.ROUTE)) {
            List<String> sides = List.of(route.split("=", -1));
            if (sides.size() != 2
                    || routes.put(sides.getFirst().strip(), sides.getLast().strip()) != null) {
                throw new InvalidValueException(
                        "--route takes NAME:PORT=HOST:PORT, once for each NAME:PORT, not " + quote(route) + ".");
            }
        }
        Map<String, String> proxies = new HashMap<>();
        for (String name : List.of("http_proxy", "https_proxy", "no_proxy")) {
            values.variable(name)
                    .or(() -> values.variable(name.toUpperCase(Locale.ROOT)))
                    .ifPresent(value -> proxies.put(name, value));
        }
        // Hosts behind a TLS-intercepting proxy name the proxy's CA in these variables.
        Stream<Path> named = Stream.of("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE")
                .flatMap(name -> values.variable(name).stream())
                .map(Path::of)
                .filter(file -> !file.startsWith("/etc/ssl/certs/ca-certificates.crt") && Files.isRegularFile(file));
        Network network = Network.defaults()
                .withAllowedHosts(values.texts(Option.ALLOW_HOST))
                .withAllowInternet(values.isOn(Option.ALLOW_INTERNET))
                .withRoutes(routes)
                .withOffers(Integrations.offers(values))
                .withSecrets(values.texts(Option.SECRET).stream()
                        .map(text -> secret(text, values))
                        .toList())
                .withCaFiles(Stream.concat(values.texts(Option.CA_FILE).stream().map(Values::toPath), named)
                        .distinct()
                        .toList())
                .withProxyVariables(proxies)
                .withBytesASecond(values.size(Option.BANDWIDTH, 1024))
                .withMaxConnections(values.count(Option.MAX_CONNECTIONS, 2, 2048));
        String bind = values.text(Option.BIND);
        String host = values.texts(Option.PUBLIC_HOST).stream()
                .findFirst()
                .orElse(bind.matches("0\\.0\\.0\\.0|::") ? "127.0.0.1" : bind);
        return shared ? network.withIngressAddress(bind).withIngressHost(host) : network;
    }

    private static Network.Secret secret(String text, Values values) {
        // Malformed text may be the secret's value, so the error does not quote it.
        Matcher parts = Pattern.compile("([A-Za-z_]\\w*)@(.+)").matcher(text);
        if (!parts.matches()) {
            throw new InvalidValueException(
                    "--secret takes the name of a variable, an @ and a host, such as GITHUB_TOKEN@api.github.com.");
        }
        return Network.Secret.of(parts.group(1), parts.group(2), values.secret(parts.group(1)));
    }
}
