package io.agenticsandbox.server.client;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.eclipse.jetty.websocket.client.ClientUpgradeRequest;
import org.eclipse.jetty.websocket.client.WebSocketClient;
import org.jspecify.annotations.Nullable;

/** Calls a running server's REST API. An error response is thrown with the server's error code. */
public final class RestClient {
    private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(10);

    private final URI server;
    private final Optional<String> token;
    private final HttpClient http;
    private @Nullable WebSocketClient webSockets;

    /** Creates a client. If certificate authorities are given, the client trusts only those. */
    public RestClient(URI server, Optional<String> token, List<Path> authorities) throws IOException {
        this.server = server;
        this.token = token;
        HttpClient.Builder builder =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(CONNECT_TIMEOUT);
        this.http = (authorities.isEmpty() ? builder : builder.sslContext(trusting(authorities))).build();
    }

    /** URL-encodes a path segment or query value. */
    public static String encoded(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    public JsonObject call(String method, String path) throws IOException, InterruptedException {
        return call(method, path, "application/json", HttpRequest.BodyPublishers.noBody());
    }

    public JsonObject call(String method, String path, String mediaType, HttpRequest.BodyPublisher body)
            throws IOException, InterruptedException {
        return json(send(method, path, mediaType, body));
    }

    public JsonObject send(String method, String path, JsonObject body) throws IOException, InterruptedException {
        return call(method, path, "application/json", HttpRequest.BodyPublishers.ofString(body.toString()));
    }

    /** Returns a streamed response. The caller must close the body. */
    public HttpResponse<InputStream> stream(String path) throws IOException, InterruptedException {
        return send("GET", path, "application/json", HttpRequest.BodyPublishers.noBody());
    }

    /** Opens a stream to a process or a port. The path argument is the sandbox's REST path. */
    public RemoteStream openStream(String path, JsonObject request) throws IOException, InterruptedException {
        ClientUpgradeRequest handshake =
                new ClientUpgradeRequest(URI.create(urlOf(path + "/stream").replaceFirst("^http", "ws")));
        token.ifPresent(secret -> handshake.setHeader("Authorization", "Bearer " + secret));
        try {
            return RemoteStream.open(webSockets(), handshake, request);
        } catch (IOException e) {
            // A refused handshake has no readable body, so a plain request fetches the reason.
            call("GET", path);
            throw e;
        }
    }

    static SandboxException refusalOf(JsonObject body, String fallback) {
        JsonObject error = body.object("error");
        ErrorCode code = Stream.of(ErrorCode.values())
                .filter(known -> known.label().equals(error.text("code")))
                .findFirst()
                .orElse(INTERNAL);
        return new SandboxException(code, error.string("message").orElse(fallback));
    }

    /** Started on first use, because most commands open no stream. */
    private synchronized WebSocketClient webSockets() {
        if (webSockets == null) {
            webSockets = WebSocketClients.start(http.sslContext(), CONNECT_TIMEOUT);
        }
        return webSockets;
    }

    private String urlOf(String path) {
        return server.toString().replaceFirst("/+$", "") + RestSchema.ROOT + path;
    }

    private HttpResponse<InputStream> send(String method, String path, String mediaType, HttpRequest.BodyPublisher body)
            throws IOException, InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(urlOf(path)))
                .method(method, body)
                .header("Content-Type", mediaType);
        token.ifPresent(secret -> request.header("Authorization", "Bearer " + secret));
        HttpResponse<InputStream> response;
        try {
            response = http.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
        } catch (ConnectException e) {
            throw new SandboxException(
                    NOT_READY,
                    "No server answers at " + server + ". Start `agentic-sandbox serve`, or pass its --url.",
                    e);
        }
        if (response.statusCode() >= 300) {
            throw refusalOf(json(response), server + " answered with status " + response.statusCode() + ".");
        }
        return response;
    }

    private static JsonObject json(HttpResponse<InputStream> response) throws IOException {
        try (InputStream body = response.body()) {
            return response.headers().firstValue("Content-Type").orElse("").startsWith("application/json")
                    ? JsonObject.of(Json.parse(body.readAllBytes()))
                    : new JsonObject();
        }
    }

    private static SSLContext trusting(List<Path> authorities) throws IOException {
        try {
            KeyStore store = KeyStore.getInstance("PKCS12");
            store.load(null, null);
            for (Path file : authorities) {
                for (Certificate authority : CertificateFactory.getInstance("X.509")
                        .generateCertificates(new ByteArrayInputStream(Files.readAllBytes(file)))) {
                    store.setCertificateEntry("authority-" + store.size(), authority);
                }
            }
            TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
            trust.init(store);
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, trust.getTrustManagers(), null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new IOException("--ca-file cannot be used: " + e.getMessage(), e);
        }
    }
}
