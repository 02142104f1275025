package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** A real OCI registry on loopback. It takes any layer, so a test can push hostile ones. */
public final class LocalRegistry implements AutoCloseable {
    private static final HttpClient HTTP =
            HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
    private static final String TYPE = "application/vnd.oci.image.";

    private final Process process;
    private final Path folder;
    private final String host;

    public LocalRegistry(Path folder) throws Exception {
        this.folder = folder;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            host = "127.0.0.1:" + free.getLocalPort();
        }
        Path config = Files.writeString(
                folder.resolve("registry.yml"),
                "version: 0.1\nstorage: {filesystem: {rootdirectory: %s/store}}\nhttp: {addr: '%s'}\n"
                        .formatted(folder, host));
        process = new ProcessBuilder("docker-registry", "serve", config.toString())
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("registry.log").toFile())
                .start();
        Eventually.holds(
                () -> assertThat(folder.resolve("registry.log")).content().contains("listening on"));
    }

    public String host() {
        return host;
    }

    /** Runs a script in an empty folder. It must write layer.tar there. */
    public Path layer(String script) throws Exception {
        Path work = Files.createTempDirectory(folder, "layer");
        Command.Outcome made = Command.run(new ProcessBuilder("bash", "-e").directory(work.toFile()), script);
        assertThat(made.exitCode()).as(made.stderr()).isZero();
        return work.resolve("layer.tar");
    }

    /** Pushes the tag "1", and gives the image's name. */
    public String push(String repository, String architecture, Map<String, ?> config, Path... layers) throws Exception {
        List<JsonObject> blobs = new ArrayList<>();
        for (Path layer : layers) {
            blobs.add(upload(repository, "layer.v1.tar", Files.readAllBytes(layer)));
        }
        JsonObject description = new JsonObject()
                .put("os", "linux")
                .put("architecture", architecture)
                .put("config", config)
                // Each run gets images of its own in the shared cache.
                .put("author", host)
                .put(
                        "rootfs",
                        Map.of(
                                "type",
                                "layers",
                                "diff_ids",
                                blobs.stream().map(blob -> blob.text("digest")).toList()));
        JsonObject manifest = new JsonObject()
                .put("schemaVersion", 2)
                .put("mediaType", TYPE + "manifest.v1+json")
                .put("config", upload(repository, "config.v1+json", Json.bytes(description)))
                .put("layers", blobs);
        send(
                "PUT",
                "http://" + host + "/v2/" + repository + "/manifests/1",
                TYPE + "manifest.v1+json",
                Json.bytes(manifest));
        return host + "/" + repository + ":1";
    }

    /** Changes a stored layer behind the registry's back. */
    public void damage(Path layer) throws Exception {
        byte[] content = Files.readAllBytes(layer);
        String hash = sha256(content);
        content[content.length - 1] ^= 1;
        Files.write(
                folder.resolve("store/docker/registry/v2/blobs/sha256/" + hash.substring(0, 2) + "/" + hash + "/data"),
                content);
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }

    private JsonObject upload(String repository, String type, byte[] content) throws Exception {
        String digest = "sha256:" + sha256(content);
        String place = send(
                        "POST", "http://" + host + "/v2/" + repository + "/blobs/uploads/", "text/plain", new byte[0])
                .headers()
                .firstValue("Location")
                .orElseThrow();
        send("PUT", place + "&digest=" + digest, "application/octet-stream", content);
        return new JsonObject()
                .put("mediaType", TYPE + type)
                .put("digest", digest)
                .put("size", content.length);
    }

    private static String sha256(byte[] content) throws Exception {
        return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(content));
    }

    private static HttpResponse<String> send(String method, String url, String type, byte[] body) throws Exception {
        HttpResponse<String> response = HTTP.send(
                HttpRequest.newBuilder(URI.create(url))
                        .header("Content-Type", type)
                        .method(method, HttpRequest.BodyPublishers.ofByteArray(body))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode()).as(response.body()).isBetween(200, 299);
        return response;
    }
}
