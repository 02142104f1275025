package io.agenticsandbox.internal.runtime.firecracker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.Network;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.os.Programs;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.internal.os.net.Trust;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.testing.MemoryPipe;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReleaseTest {
    private static final URI ADDRESS = URI.create("http://releases.test/latest");

    private final List<String> requests = new CopyOnWriteArrayList<>();

    @TempDir
    Path folder;

    private Path archive;

    @BeforeEach
    void pack() throws Exception {
        Path release = Files.createDirectory(folder.resolve("release-v1.16.1-x86_64"));
        for (String name : List.of(
                "firecracker-v1.16.1-x86_64", "firecracker-v1.16.1-x86_64.debug", "jailer-v1.16.1-x86_64", "LICENSE")) {
            Files.writeString(release.resolve(name), name);
        }
        archive = folder.resolve("release.tgz");
        Programs.run(
                Duration.ofMinutes(1),
                "tar",
                "czf",
                archive.toString(),
                "-C",
                folder.toString(),
                release.getFileName().toString());
    }

    @Test
    void theTwoProgramsAreInstalled() throws Exception {
        String sum = HexFormat.of().formatHex(Ids.sha256().digest(Files.readAllBytes(archive)));
        Path installed =
                new Release(ADDRESS, sum).install(folder.resolve("installed"), upstreams(Map.of()), line -> {});
        assertThat(Folders.list(installed)).hasSize(2).allMatch(Files::isExecutable);
        assertThat(installed.resolve("firecracker")).hasContent("firecracker-v1.16.1-x86_64");
    }

    @Test
    void anotherChecksumInstallsNothing() {
        Release release = new Release(ADDRESS, Release.pinned().sha256());
        assertThatThrownBy(() -> release.install(folder.resolve("installed"), upstreams(Map.of()), line -> {}))
                .hasMessageContaining("SHA-256");
        assertThat(folder.resolve("installed")).doesNotExist();
    }

    @Test
    void aProxyWithAPasswordAndNoPortIsUsedUnlessNoProxyNamesTheHost() {
        Release release = new Release(ADDRESS, "");
        Map<String, String> proxy = Map.of("https_proxy", "http://user:word@proxy.test");
        assertThatThrownBy(() -> release.install(folder.resolve("a"), upstreams(proxy), line -> {}))
                .hasMessageContaining("SHA-256");
        assertThat(requests.getFirst()).contains("CONNECT releases.test:80", "Basic dXNlcjp3b3Jk");
        requests.clear();
        Map<String, String> exempt = Map.of("https_proxy", "http://proxy.test", "no_proxy", ".test");
        assertThatThrownBy(() -> release.install(folder.resolve("a"), upstreams(exempt), line -> {}))
                .hasMessageContaining("SHA-256");
        assertThat(requests.getFirst()).startsWith("GET /latest");
    }

    /** Every connection ends in memory, at a server that is also a proxy and redirects once. */
    private Upstreams upstreams(Map<String, String> proxyVariables) {
        return new Upstreams(
                Network.defaults().withProxyVariables(proxyVariables),
                new Trust(List.of()),
                host -> List.of(InetAddress.getByAddress(new byte[] {93, 1, 1, 1})),
                address -> {
                    MemoryPipe toServer = new MemoryPipe();
                    MemoryPipe toClient = new MemoryPipe();
                    var unused = Threads.inBackground(() -> serve(toServer.input(), toClient));
                    return new MemoryDuplex(toClient.input(), toServer);
                });
    }

    private boolean serve(InputStream input, OutputStream output) throws IOException {
        HttpHead request = HttpHead.readRequest(input);
        requests.add(request.method() + " " + request.target() + " " + request.headers());
        if (request.method().equals("CONNECT")) {
            HttpHead.response(200, "OK").write(output);
            return serve(input, output);
        }
        if (request.target().equals("/archive?signed=1")) {
            HttpHead.response(200, "OK")
                    .add("Content-Length", Long.toString(Files.size(archive)))
                    .write(output);
            Files.copy(archive, output);
        } else {
            HttpHead.response(302, "Found").add("Location", "/archive?signed=1").write(output);
        }
        return true;
    }

    private record MemoryDuplex(InputStream input, OutputStream output) implements Duplex {
        @Override
        public void endOutput() {}

        @Override
        public void linger() {}

        @Override
        public void close() {}
    }
}
