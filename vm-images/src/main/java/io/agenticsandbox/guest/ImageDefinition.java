package io.agenticsandbox.guest;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

/** Debian packages and a script that runs after them. Every way of building an image starts from this. */
public record ImageDefinition(String suite, List<String> packages, String setupScript) {
    public static ImageDefinition base() {
        return load("base");
    }

    /** Not for running: it holds a VM's kernel and initramfs in /kit. */
    public static ImageDefinition kernel() {
        return load("kernel");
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

    private static ImageDefinition load(String name) {
        List<String> packages = resource(name + "-packages.txt").lines().filter(line -> !line.isBlank() && !line.startsWith("#")).toList();
        return new ImageDefinition("trixie", packages, resource(name + "-setup.sh"));
    }

    static String resource(String name) {
        try (InputStream file = ImageDefinition.class.getResourceAsStream(name)) {
            return new String(requireNonNull(file, name).readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
