package io.agenticsandbox.internal.image.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.dockerjava.api.DockerClient;
import com.github.dockerjava.core.DefaultDockerClientConfig;
import com.github.dockerjava.core.DockerClientConfig;
import com.github.dockerjava.core.DockerClientImpl;
import com.github.dockerjava.transport.DockerHttpClient;
import com.github.dockerjava.zerodep.ZerodepDockerHttpClient;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * The engine that DOCKER_HOST or the current Docker context names. Requests run on platform threads under our own
 * deadline, because the client's timeouts do not fire on a Unix socket.
 */
public final class DockerEngine {
    public static final Duration DEFAULT_DEADLINE = Duration.ofSeconds(60);

    private static final int MAX_CONNECTIONS = 10_000;
    private static final ExecutorService REQUESTS = Executors.newCachedThreadPool(Threads.platform("docker"));
    private static final Map<String, DockerEngine> ENGINES = new ConcurrentHashMap<>();

    /** Requests made with docker-java. */
    public interface Request<T extends @Nullable Object> {
        T send(DockerClient client) throws IOException, InterruptedException;
    }

    private final URI address;
    private final DockerHttpClient http;
    private final DockerClient client;

    private DockerEngine(DockerClientConfig config) {
        address = config.getDockerHost();
        http = new Unpooled(new ZerodepDockerHttpClient.Builder()
                .dockerHost(address)
                .sslConfig(config.getSSLConfig())
                .maxConnections(MAX_CONNECTIONS)
                .build());
        client = DockerClientImpl.getInstance(config, http);
    }

    public static DockerEngine configured() throws IOException {
        return at("");
    }

    /** The empty address stands for the configured one. */
    public static DockerEngine at(String address) throws IOException {
        try {
            return ENGINES.computeIfAbsent(address, chosen -> {
                DefaultDockerClientConfig.Builder config = DefaultDockerClientConfig.createDefaultConfigBuilder();
                return new DockerEngine((chosen.isEmpty() ? config : config.withDockerHost(chosen)).build());
            });
        } catch (RuntimeException e) {
            throw new IOException("the Docker settings cannot be used: " + e.getMessage(), e);
        }
    }

    public String address() {
        return address.toString();
    }

    public <T extends @Nullable Object> T call(Request<T> request) throws IOException, InterruptedException {
        return call(DEFAULT_DEADLINE, request);
    }

    public <T extends @Nullable Object> T call(Duration deadline, Request<T> request)
            throws IOException, InterruptedException {
        Future<T> answer = REQUESTS.submit(() -> request.send(client));
        try {
            return answer.get(deadline.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
            throw new IOException("Docker at " + address + " did not answer within " + deadline.toSeconds() + " s", e);
        } catch (ExecutionException e) {
            Throwable cause = e;
            while (cause.getCause() != null) {
                cause = cause.getCause();
            }
            throw new IOException(
                    "Docker at " + address + ": "
                            + String.valueOf(cause.getMessage()).strip(),
                    e);
        } finally {
            answer.cancel(true);
        }
    }

    /** Attaches to a container's standard streams, before it starts. What it writes to stderr goes to the tail. */
    public Connection attach(String container, OutputTail errors) throws IOException, InterruptedException {
        StdinPipe input = new StdinPipe();
        DockerHttpClient.Request request = DockerHttpClient.Request.builder()
                .method(DockerHttpClient.Request.Method.POST)
                .path("/containers/" + container + "/attach?stream=1&stdin=1&stdout=1&stderr=1")
                .hijackedInput(input.reader())
                .build();
        DockerHttpClient.Response response = call(unused -> http.execute(request));
        if (response.getStatusCode() >= 300) {
            response.close();
            throw new IOException("Docker refused to attach with status " + response.getStatusCode());
        }
        return new Connection(new StandardOutput(response.getBody(), errors), input, () -> {
            input.close();
            REQUESTS.execute(response::close);
        });
    }

    /**
     * Sends a raw GET, for parameters that docker-java lacks. A missing object returns the engine's message instead of
     * throwing.
     */
    public JsonObject get(String path) throws IOException, InterruptedException {
        return call(unused -> {
            try (DockerHttpClient.Response response = http.execute(DockerHttpClient.Request.builder()
                    .method(DockerHttpClient.Request.Method.GET)
                    .path(path)
                    .build())) {
                byte[] body = response.getBody().readAllBytes();
                int status = response.getStatusCode();
                if (status >= 300 && status != HttpURLConnection.HTTP_NOT_FOUND) {
                    throw new IOException("Status " + status + ": " + new String(body, UTF_8));
                }
                return JsonObject.of(Json.parse(body));
            }
        });
    }

    /** POSTs a file, and gives the answer's body. */
    String upload(Duration deadline, String path, Path file) throws IOException, InterruptedException {
        return call(deadline, unused -> {
            try (InputStream content = Files.newInputStream(file);
                    DockerHttpClient.Response response = http.execute(DockerHttpClient.Request.builder()
                            .method(DockerHttpClient.Request.Method.POST)
                            .path(path)
                            .body(content)
                            .build())) {
                return new String(response.getBody().readAllBytes(), UTF_8).strip();
            }
        });
    }
}
