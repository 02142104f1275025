package io.agenticsandbox.internal.runtime.docker;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import io.agenticsandbox.internal.image.docker.DockerEngine;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class VolumeDiskTest {
    private final List<String> requests = new CopyOnWriteArrayList<>();
    private final HttpServer daemon;

    VolumeDiskTest() throws IOException {
        daemon = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    }

    @AfterEach
    void stop() {
        daemon.stop(0);
    }

    /** The paths have no version, because no one version suits both Docker 20.10 (1.41 at most) and 29.0 (from 1.44). */
    @Test
    void aVolumeIsRemovedOnceItsContainerHasReleasedIt() throws Exception {
        VolumeDisk.remove(engineThatRefuses(2), "held");

        assertThat(requests).hasSize(3).containsOnly("DELETE /volumes/held");
    }

    @Test
    void aVolumeThatStaysInUseIsReported() throws Exception {
        DockerEngine engine = engineThatRefuses(Integer.MAX_VALUE);

        assertThatThrownBy(() -> VolumeDisk.remove(engine, "held"))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("volume is in use");
    }

    private DockerEngine engineThatRefuses(int times) throws IOException {
        daemon.createContext("/", exchange -> {
            try (exchange) {
                requests.add(exchange.getRequestMethod() + " " + exchange.getRequestURI());
                if (requests.size() > times) {
                    exchange.sendResponseHeaders(204, -1);
                } else {
                    exchange.sendResponseHeaders(409, 0);
                    exchange.getResponseBody().write("{\"message\": \"volume is in use\"}".getBytes(UTF_8));
                }
            }
        });
        daemon.start();
        return DockerEngine.at("tcp://127.0.0.1:" + daemon.getAddress().getPort());
    }
}
