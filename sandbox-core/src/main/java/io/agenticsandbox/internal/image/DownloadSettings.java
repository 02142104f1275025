package io.agenticsandbox.internal.image;

import io.agenticsandbox.internal.os.net.Trust;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Tells a set-up script how this host reaches npm and PyPI, for example through a company mirror or an intercepting
 * proxy. These settings are not in the image's key, because a pinned hash decides what is installed.
 */
final class DownloadSettings {
    private static final String PUBLIC_REGISTRY = "https://registry.npmjs.org";
    private static final String PUBLIC_INDEX = "https://pypi.org/simple";
    private static final List<String> SYSTEM_BUNDLES =
            List.of("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt");

    private DownloadSettings() {}

    static void write(Path folder, Map<String, String> environment) throws IOException {
        String registry = valuesOf(environment, "npm_config_registry", "NPM_CONFIG_REGISTRY")
                .findFirst()
                .orElse(PUBLIC_REGISTRY);
        Stream<String> named = valuesOf(environment, "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE");
        List<Path> bundles = Stream.concat(SYSTEM_BUNDLES.stream(), named)
                .distinct()
                .map(Path::of)
                .filter(Files::isRegularFile)
                .toList();
        Files.createDirectories(folder);
        Files.writeString(folder.resolve("npm-registry"), registry.replaceFirst("/+$", ""));
        Files.writeString(
                folder.resolve("pip-index"),
                valuesOf(environment, "PIP_INDEX_URL").findFirst().orElse(PUBLIC_INDEX));
        Files.writeString(folder.resolve("authorities.pem"), new Trust(bundles).extraAsPem());
    }

    private static Stream<String> valuesOf(Map<String, String> environment, String... names) {
        return Stream.of(names).map(name -> environment.getOrDefault(name, "")).filter(value -> !value.isBlank());
    }
}
