package io.agenticsandbox.internal.runtime.firecracker;

import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Platform;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.HttpBodies;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HexFormat;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;

/** An official release of Firecracker, and the SHA-256 that its archive must have. */
public record Release(URI archive, String sha256) {
    private static final String VERSION = "v1.16.1";
    private static final int MAX_BYTES = 200 << 20;
    private static final int MAX_REDIRECTS = 5;
    private static final Pattern PROGRAM = Pattern.compile("[^/]+/(firecracker|jailer)-v[\\d.]+-\\w+");

    public static Release pinned() {
        String name = "firecracker-" + VERSION + "-" + (Platform.isArm() ? "aarch64" : "x86_64") + ".tgz";
        return new Release(
                URI.create(
                        "https://github.com/firecracker-microvm/firecracker/releases/download/" + VERSION + "/" + name),
                Platform.isArm()
                        ? "8d0e69f6d6f9a1724551f607f18504052c16c1828ee3d4d7b6e6c73380871e0e"
                        : "382a02a869e4d6d5cb14c40577f9545e8458021ea8b0b2d3fc10ec14d9c242e6");
    }

    public static Path folderIn(Path cacheDir) {
        return cacheDir.resolve("firecracker-" + VERSION);
    }

    /** The folder appears whole or not at all, and nothing is unpacked before the checksum has matched. */
    public Path install(Path folder, Upstreams upstreams, Consumer<String> progress)
            throws IOException, InterruptedException {
        if (Files.isDirectory(folder)) {
            return folder;
        }
        progress.accept("Downloading " + archive);
        byte[] bytes = download(upstreams);
        String found = HexFormat.of().formatHex(Ids.sha256().digest(bytes));
        if (!found.equals(sha256)) {
            throw new IOException(
                    "The download has the SHA-256 " + found + " instead of " + sha256 + ". Nothing was installed.");
        }
        Path partial = Folders.createPrivate(folder.resolveSibling("partial-" + Ids.randomHex(4)));
        try (TarArchiveInputStream tar =
                new TarArchiveInputStream(new GZIPInputStream(new ByteArrayInputStream(bytes)))) {
            for (TarArchiveEntry entry = tar.getNextEntry(); entry != null; entry = tar.getNextEntry()) {
                Matcher program = PROGRAM.matcher(entry.getName());
                if (program.matches()) {
                    Files.copy(tar, partial.resolve(program.group(1)));
                    Files.setPosixFilePermissions(
                            partial.resolve(program.group(1)), PosixFilePermissions.fromString("rwxr-xr-x"));
                }
            }
            if (Folders.list(partial).size() != 2) {
                throw new IOException("The archive lacks firecracker or its jailer. Nothing was installed.");
            }
            return Files.move(partial, folder);
        } finally {
            Folders.delete(partial);
        }
    }

    /**
     * Downloads like the server's other connections: through the operator's proxy, with the operator's authorities.
     */
    private byte[] download(Upstreams upstreams) throws IOException {
        URI address = archive;
        try {
            for (int redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
                try (Duplex server = upstreams.openTrusted(address)) {
                    server.linger();
                    HttpHead.request(
                                    "GET",
                                    address.getRawPath()
                                            + (address.getRawQuery() == null ? "" : "?" + address.getRawQuery()))
                            .add("Host", address.getRawAuthority())
                            .add("Connection", "close")
                            .write(server.output());
                    HttpHead response = HttpHead.readResponse(server.input());
                    if (response.status() == 200) {
                        return HttpBodies.reading(response, server.input()).readNBytes(MAX_BYTES);
                    }
                    address = address.resolve(response.first("Location")
                            .orElseThrow(() -> new IOException("the answer was " + response.status())));
                }
            }
            throw new IOException("there were too many redirects");
        } catch (IOException | IllegalArgumentException e) {
            throw new IOException(
                    archive + " could not be downloaded (" + e + "). Fetch it another way, and pass --firecracker-dir.",
                    e);
        }
    }
}
