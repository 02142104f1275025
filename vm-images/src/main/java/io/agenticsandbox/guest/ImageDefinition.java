package io.agenticsandbox.guest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Debian packages and a script that runs after them. Every way of building an image starts from this.
 *
 * @param from the Docker image that a Dockerfile starts from
 * @param components the parts of the suite's archive that hold the packages
 * @param downloads whether the script needs {@link #DOWNLOAD_FOLDER}
 */
public record ImageDefinition(
        String suite,
        String from,
        String components,
        List<String> packages,
        String setupScript,
        boolean downloads,
        Map<String, String> environment) {
    /** In the image's root during set-up, with the files npm-registry, pip-index and authorities.pem. The script removes it. */
    public static final String DOWNLOAD_FOLDER = "download";

    private static final String DEBIAN = "trixie";
    private static final String DEBIAN_IMAGE = "debian:trixie-slim";

    public static ImageDefinition base() {
        return debian(List.of("base"), false, Map.of());
    }

    /** The base image with Chromium and Playwright. */
    public static ImageDefinition browser() {
        return debian(List.of("base", "browser"), true, Map.of("PLAYWRIGHT_BROWSERS_PATH", "/opt/playwright"));
    }

    /** Claude Code, set to contact nothing but the model API. */
    public static ImageDefinition claudeCode() {
        return debian(
                List.of("claude-code"),
                true,
                Map.of(
                        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1",
                        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1",
                        "DISABLE_AUTOUPDATER", "1",
                        "DISABLE_ERROR_REPORTING", "1",
                        "DISABLE_TELEMETRY", "1",
                        "ENABLE_CLAUDEAI_MCP_SERVERS", "false"));
    }

    /** A small Ubuntu to build on. The suite is a release's code name. */
    public static ImageDefinition ubuntu(String suite) {
        return new ImageDefinition(
                suite,
                "ubuntu:" + suite,
                "main,universe",
                packagesOfSandbox(List.of("ubuntu")),
                scriptOfSandbox(List.of("ubuntu")),
                false,
                Map.of());
    }

    /** Not for running: it holds a VM's kernel and initramfs in /kit. */
    public static ImageDefinition kernel() {
        return new ImageDefinition(
                DEBIAN, DEBIAN_IMAGE, "main", packages("kernel"), resource("kernel-setup.sh"), false, Map.of());
    }

    /** Expects the set-up script beside it, as setup.sh, and the download folder if the script needs it. */
    public String dockerfile() {
        String copyDownloadFolder = downloads ? "COPY " + DOWNLOAD_FOLDER + " /" + DOWNLOAD_FOLDER + "\n" : "";
        // Sorted, because this text is part of the image's key.
        String variables = environment.entrySet().stream()
                .map(variable -> "ENV " + variable.getKey() + "=" + variable.getValue() + "\n")
                .sorted()
                .collect(Collectors.joining());
        return """
                FROM %s
                %sCOPY setup.sh /setup.sh
                RUN apt-get update \\
                 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends %s \\
                 && sh /setup.sh && rm /setup.sh
                %s""".formatted(from, copyDownloadFolder, String.join(" ", packages), variables);
    }

    private static ImageDefinition debian(List<String> parts, boolean downloads, Map<String, String> environment) {
        return new ImageDefinition(
                DEBIAN, DEBIAN_IMAGE, "main", packagesOfSandbox(parts), scriptOfSandbox(parts), downloads, environment);
    }

    /** common-setup.sh uses patchelf, and removes it. */
    private static List<String> packagesOfSandbox(List<String> parts) {
        return Stream.concat(parts.stream().flatMap(part -> packages(part).stream()), Stream.of("patchelf"))
                .toList();
    }

    private static String scriptOfSandbox(List<String> parts) {
        return Stream.concat(parts.stream(), Stream.of("common"))
                .map(part -> resource(part + "-setup.sh"))
                .collect(Collectors.joining());
    }

    private static List<String> packages(String name) {
        return resource(name + "-packages.txt")
                .lines()
                .filter(line -> !line.isBlank() && !line.startsWith("#"))
                .toList();
    }

    static String resource(String name) {
        try (InputStream file = ImageDefinition.class.getResourceAsStream(name)) {
            return new String(requireNonNull(file, name).readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
