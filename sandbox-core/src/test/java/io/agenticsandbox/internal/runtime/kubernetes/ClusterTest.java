package io.agenticsandbox.internal.runtime.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.fabric8.kubernetes.api.model.Pod;
import io.fabric8.kubernetes.api.model.PodBuilder;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class ClusterTest {
    private static final String POD = """
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "uid": "stored"}}""";
    private static final String CONFLICT = """
            {"apiVersion": "v1", "kind": "Status", "code": 409, "message": "the object has been modified"}""";
    private static final String MISSING = """
            {"apiVersion": "v1", "kind": "Status", "code": 404, "message": "not found"}""";

    private final AtomicInteger creations = new AtomicInteger();

    @Test
    void aCreationThatLosesTheRaceForAQuotaIsSentAgain() throws Exception {
        assertThat(create(2, false).getMetadata().getUid()).isEqualTo("stored");
        assertThat(creations).hasValue(3);
    }

    @Test
    void oneThatExistsIsTaken() throws Exception {
        assertThat(create(Integer.MAX_VALUE, true).getMetadata().getUid()).isEqualTo("stored");
        assertThat(creations).hasValue(1);
    }

    @Test
    void aConflictThatLastsGivesTheClustersReason() {
        assertThatThrownBy(() -> create(Integer.MAX_VALUE, false))
                .hasMessage("Kubernetes refused: the object has been modified.");
    }

    private Pod create(int conflicts, boolean exists) throws IOException, InterruptedException {
        HttpServer api = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        api.createContext("/", exchange -> {
            if (exchange.getRequestMethod().equals("GET")) {
                answer(exchange, exists ? 200 : 404, exists ? POD : MISSING);
            } else if (creations.incrementAndGet() <= conflicts) {
                answer(exchange, 409, CONFLICT);
            } else {
                answer(exchange, 201, POD);
            }
        });
        api.start();
        Config config = Config.empty();
        config.setMasterUrl("http://127.0.0.1:" + api.getAddress().getPort());
        config.setNamespace("sandboxes");
        try (KubernetesClient client = new KubernetesClientBuilder()
                .withConfig(config)
                .withHttpClientFactory(new JdkHttpClientFactory())
                .build()) {
            return new Cluster(client)
                    .create(new PodBuilder()
                            .withNewMetadata()
                            .withName("a")
                            .endMetadata()
                            .build());
        } finally {
            api.stop(0);
        }
    }

    private static void answer(HttpExchange exchange, int status, String body) throws IOException {
        try (exchange) {
            exchange.sendResponseHeaders(status, 0);
            exchange.getResponseBody().write(body.getBytes(UTF_8));
        }
    }
}
