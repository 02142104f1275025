package io.agenticsandbox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpServer;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.StdioClient;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** `--runtime auto` with a Docker engine that cannot be used. */
class EngineFallbackIT {
    @TempDir
    Path state;

    @ParameterizedTest
    @CsvSource({"/var/lib/docker, no-new-privileges", "/var/snap/docker/common, snap cannot"})
    void anEngineThatAnswersButStartsNoContainerIsPassedOver(String folder, String remedy) throws Exception {
        HttpServer engine = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        String anything = "{\"OSType\": \"linux\", \"DockerRootDir\": \"" + folder + "\", \"Id\": \"image\"}";
        engine.createContext("/", exchange -> {
            try (exchange) {
                boolean creates = exchange.getRequestMethod().equals("POST");
                exchange.getRequestBody().readAllBytes();
                exchange.sendResponseHeaders(creates ? 500 : 200, 0);
                exchange.getResponseBody().write((creates ? "operation not permitted" : anything).getBytes(UTF_8));
            }
        });
        engine.start();
        try {
            assertThat(logOfFallback("tcp://127.0.0.1:" + engine.getAddress().getPort()))
                    .contains("Not using docker: a trial container failed", "operation not permitted", remedy);
        } finally {
            engine.stop(0);
        }
    }

    @Test
    void anEngineBehindSshNeedsAForwardedSocket() throws Exception {
        assertThat(logOfFallback("ssh://127.0.0.1")).contains("Not using docker", "ssh -N -L");
    }

    private String logOfFallback(String address) throws Exception {
        Runtimes.require("bubblewrap");
        try (StdioClient client = new StdioClient(
                state, Map.of("DOCKER_HOST", address), "--pool", "0", "--firecracker-dir", state.toString())) {
            assertThat(client.python("6 * 7")).isEqualTo("42");
            assertThat(client.server().log()).contains("Using bubblewrap");
            return client.server().log();
        }
    }
}
