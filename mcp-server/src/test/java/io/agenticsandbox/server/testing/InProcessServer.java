package io.agenticsandbox.server.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.server.http.AccessPolicy;
import io.agenticsandbox.server.http.HttpServer;
import io.agenticsandbox.server.web.BodyBudget;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** For each test, the real HTTP server on a loopback port, over fake sandboxes. */
public final class InProcessServer implements BeforeEachCallback, AfterEachCallback {
    public static final String TOKEN = "in-process-token";
    /** A request that finds no room in it is refused at once. */
    public static final int BODY_BUDGET_BYTES = 1 << 20;

    private static final InetAddress HOST = InetAddress.getLoopbackAddress();
    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    public final FakeSandboxes fake = new FakeSandboxes();
    private final HttpServer server = HttpServer.outer(
            fake.services(new BodyBudget(BODY_BUDGET_BYTES, Duration.ZERO)),
            new InetSocketAddress(HOST, 0),
            Optional.empty(),
            new AccessPolicy(Optional.of(TOKEN), List.of("sandbox.test")));
    private int port;

    @Override
    public void beforeEach(ExtensionContext context) throws IOException {
        port = server.start();
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        server.stop();
    }

    /** The headers are names and values in turn. */
    public HttpResponse<String> send(String method, String path, String body, String... headers) throws Exception {
        return HTTP.send(request(method, path, body, headers), HttpResponse.BodyHandlers.ofString());
    }

    /** Returns once the response has begun. */
    public BufferedReader stream(String method, String path, String body, String... headers) throws Exception {
        return new BufferedReader(new InputStreamReader(
                HTTP.send(request(method, path, body, headers), HttpResponse.BodyHandlers.ofInputStream())
                        .body(),
                UTF_8));
    }

    /** A POST with exactly these header lines, for what a client library refuses to send. */
    public Socket postRaw(String path, List<String> headers, String body) throws IOException {
        return sendRaw("POST " + path + " HTTP/1.1\r\n" + String.join("\r\n", headers) + "\r\nContent-Length: "
                + body.length() + "\r\n\r\n" + body);
    }

    public Socket sendRaw(String request) throws IOException {
        Socket socket = new Socket(java.net.Proxy.NO_PROXY);
        socket.connect(new InetSocketAddress(HOST, port));
        socket.getOutputStream().write(request.getBytes(UTF_8));
        return socket;
    }

    public static String nextData(BufferedReader events) {
        return events.lines()
                .filter(line -> line.startsWith("data: "))
                .findFirst()
                .orElseThrow()
                .substring("data: ".length());
    }

    private HttpRequest request(String method, String path, String body, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .header("Authorization", "Bearer " + TOKEN)
                .method(method, HttpRequest.BodyPublishers.ofString(body));
        return (headers.length == 0 ? request : request.headers(headers)).build();
    }
}
