package io.agenticsandbox.guest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;

/** The one definition of the base image, from which every way of building it starts. */
public record BaseImageDefinition(String suite, List<String> packages, String setupScript) {
    public static BaseImageDefinition load() {
        List<String> packages = resource("base-packages.txt")
                .lines()
                .filter(line -> !line.isBlank() && !line.startsWith("#"))
                .toList();
        return new BaseImageDefinition("trixie", packages, resource("base-setup.sh"));
    }

    /** Expects the set-up script beside it, as setup.sh. */
    public String dockerfile() {
        return """
               FROM debian:%s-slim
               COPY setup.sh /setup.sh
               RUN apt-get update \\
                && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends %s \\
                && sh /setup.sh && rm /setup.sh
               """.formatted(suite, String.join(" ", packages));
    }

    static String resource(String name) {
        try (InputStream file = BaseImageDefinition.class.getResourceAsStream(name)) {
            return new String(requireNonNull(file, name).readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
