package io.agenticsandbox.internal.docker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import java.net.InetAddress;
import java.net.InetSocketAddress;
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
}
