package io.agenticsandbox.internal.image.docker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.dockerjava.core.command.BuildImageCmdImpl;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DockerEngineTest {
    @Test
    void aFailingEngineIsNotTakenForAMissingVolume() throws Exception {
        HttpServer daemon = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        daemon.createContext("/", exchange -> {
            try (exchange) {
                exchange.sendResponseHeaders(exchange.getRequestURI().getPath().endsWith("missing") ? 404 : 500, 0);
                exchange.getResponseBody().write("{\"message\": \"the reason\"}".getBytes(UTF_8));
            }
        });
        daemon.start();
        try {
            DockerEngine engine =
                    DockerEngine.at("tcp://127.0.0.1:" + daemon.getAddress().getPort());

            assertThat(engine.get("/volumes/missing").has("Name")).isFalse();
            assertThatThrownBy(() -> engine.get("/volumes/kept")).hasMessageContainingAll("500", "the reason");
        } finally {
            daemon.stop(0);
        }
    }

    @Test
    void aRestartedEngineAnswersItsFirstRequest() throws Exception {
        HttpServer first = answering(0);
        int port = first.getAddress().getPort();
        DockerEngine engine = DockerEngine.at("tcp://127.0.0.1:" + port);
        DockerEngine.Request<String> creation =
                client -> client.createVolumeCmd().exec().getName();
        try {
            assertThat(engine.call(creation)).isEqualTo("made");
        } finally {
            first.stop(0);
        }
        HttpServer second = answering(port);
        try {
            assertThat(engine.call(creation)).isEqualTo("made");
        } finally {
            second.stop(0);
        }
    }

    private static HttpServer answering(int port) throws IOException {
        HttpServer daemon = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        daemon.createContext("/", exchange -> {
            try (exchange) {
                byte[] volume = "{\"Name\": \"made\"}".getBytes(UTF_8);
                exchange.sendResponseHeaders(201, volume.length);
                exchange.getResponseBody().write(volume);
            }
        });
        daemon.start();
        return daemon;
    }

    @Test
    void aBuildGetsTheProxiesThatItCanReach() {
        Map<String, String> environment = Map.of(
                "HTTPS_PROXY",
                "http://user:word@proxy.test:3128",
                "http_proxy",
                "http://127.0.0.1:3128",
                "no_proxy",
                "localhost",
                "TOKEN",
                "secret");
        assertThat(DockerImages.withProxies(new BuildImageCmdImpl((command, callback) -> null), environment)
                        .getBuildArgs())
                .containsOnlyKeys("HTTPS_PROXY", "no_proxy");
    }
}
