package io.agenticsandbox.internal.image;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One image in a registry, read with skopeo, which takes its credentials from Docker's config and checks every digest. */
public record OciRegistry(String reference) {
    private static final Duration MAX_INSPECT_TIME = Duration.ofSeconds(30);
    private static final int MAX_REASON_LENGTH = 500;

    /** The digest is that of the manifest for this host's architecture. */
    record Description(String digest, ImageConfig config) {}

    static boolean isDigest(String text) {
        return text.matches("sha256:[0-9a-f]{64}");
    }

    /** The same repository at a digest. */
    public OciRegistry at(String digest) {
        return new OciRegistry(reference.replaceFirst("(:[^:/@]+)?(@.*)?$", "") + "@" + digest);
    }

    Description describe() throws IOException, InterruptedException {
        // skopeo takes a tag or a digest, and Docker both.
        OciRegistry named = reference.contains("@") ? at(reference.substring(reference.indexOf('@') + 1)) : this;
        byte[] raw = named.inspect("--raw");
        String digest = "sha256:" + HexFormat.of().formatHex(Ids.sha256().digest(raw));
        if (reference.contains("@") && !reference.endsWith("@" + digest)) {
            throw refusal(INVALID_ARGUMENT, "the registry's manifest has another digest, " + digest);
        }
        JsonObject manifest = JsonObject.of(Json.parse(raw));
        if (manifest.has("manifests")) {
            List<JsonObject> entries = manifest.objects("manifests");
            digest = entries.stream()
                    .filter(entry -> platformOf(entry.object("platform")).equals(hostPlatform()))
                    .map(entry -> entry.text("digest"))
                    .filter(OciRegistry::isDigest)
                    .findFirst()
                    .orElseThrow(() -> wrongPlatform(entries.stream().map(entry -> entry.object("platform"))));
        }
        JsonObject config = JsonObject.of(Json.parse(at(digest).inspect("--config")));
        if (!platformOf(config).equals(hostPlatform())) {
            throw wrongPlatform(Stream.of(config));
        }
        return new Description(digest, ImageConfig.ofOci(config.object("config")));
    }

    /** Downloads the layers into a folder, and gives them from the lowest up. */
    List<Path> download(Path folder, long maxBytes, Consumer<String> progress)
            throws IOException, InterruptedException {
        List<JsonObject> layers = JsonObject.of(Json.parse(inspect("--raw"))).objects("layers");
        if (layers.stream()
                        .mapToDouble(layer -> layer.integer("size").orElse(0L))
                        .sum()
                > maxBytes) {
            throw RootArchive.tooLarge(maxBytes);
        }
        if (layers.stream().anyMatch(layer -> layer.has("urls"))) {
            throw new IOException("a layer is stored outside the registry");
        }
        List<String> command = new ArrayList<>(List.of(skopeo(), "copy", "--retry-times=2"));
        command.addAll(isOnLoopback() ? List.of("--src-tls-verify=false") : List.of());
        // The server itself reads only gzip.
        boolean hasZstd =
                layers.stream().anyMatch(layer -> layer.text("mediaType").contains("zstd"));
        command.addAll(hasZstd ? List.of("--dest-decompress") : List.of());
        command.addAll(List.of(ExternalImages.REGISTRY + reference, "dir:" + folder));
        Programs.Outcome outcome = Programs.run(new ProcessBuilder(command), ImageBuild.MAX_STEP_TIME, progress);
        if (!outcome.succeeded()) {
            throw new IOException(reasonIn(outcome.output()));
        }
        return JsonObject.of(Json.parse(Files.readAllBytes(folder.resolve("manifest.json")))).objects("layers").stream()
                .map(layer -> folder.resolve(layer.text("digest").replaceAll("^\\w+:|[^0-9a-f]", "")))
                .toList();
    }

    private byte[] inspect(String part) throws IOException, InterruptedException {
        Path output = Files.createTempFile("agentic-sandbox-manifest", "");
        try {
            Programs.Outcome outcome = Programs.run(
                    MAX_INSPECT_TIME,
                    "/bin/sh",
                    "-c",
                    "exec \"$@\" >\"$0\"",
                    output.toString(),
                    skopeo(),
                    "inspect",
                    part,
                    isOnLoopback() ? "--tls-verify=false" : "--retry-times=0",
                    ExternalImages.REGISTRY + reference);
            if (!outcome.succeeded()) {
                throw refusal(
                        NOT_FOUND,
                        reasonIn(outcome.output()) + ". Check its name and tag, and `docker login` for a private one");
            }
            return Files.readAllBytes(output);
        } finally {
            Files.delete(output);
        }
    }

    /** As Docker does, a registry on this machine may speak plain HTTP. */
    private boolean isOnLoopback() {
        return reference.matches("(localhost|127(\\.\\d{1,3}){3})(:\\d+)?/.*");
    }

    private String skopeo() {
        return Programs.find("skopeo")
                .map(Path::toString)
                .orElseThrow(
                        () -> refusal(
                                NOT_FOUND,
                                "Docker has no local image of that name, and skopeo is not installed. Install it (on Debian: apt install skopeo), or pull the image with Docker"));
    }

    private static String reasonIn(String output) {
        String last = output.strip().lines().reduce("", (earlier, later) -> later);
        return Clip.of(last.replaceFirst("^.*? msg=\"(.*)\"$", "$1").replace("\\\"", "\""))
                .within(MAX_REASON_LENGTH);
    }

    private static String platformOf(JsonObject platform) {
        return platform.text("os") + "/" + platform.text("architecture");
    }

    private static String hostPlatform() {
        return "linux/" + Platform.architecture();
    }

    private SandboxException wrongPlatform(Stream<JsonObject> offered) {
        return refusal(
                UNSUPPORTED,
                "it is for "
                        + offered.map(OciRegistry::platformOf)
                                .distinct()
                                .limit(10)
                                .collect(Collectors.joining(", ")) + ", and this host's architecture is "
                        + hostPlatform());
    }

    private SandboxException refusal(ErrorCode code, String reason) {
        return new SandboxException(code, "The image " + reference + " cannot be pulled: " + reason + ".");
    }
}
