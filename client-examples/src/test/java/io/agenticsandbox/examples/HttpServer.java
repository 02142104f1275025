package io.agenticsandbox.examples;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** {@code agentic-sandbox serve} on a free loopback port. */
final class HttpServer implements AutoCloseable {
    static final String TOKEN_VARIABLE = "AGENTIC_SANDBOX_TOKEN";
    static final String TOKEN = UUID.randomUUID().toString();

    private final Process process;
    private final int port;

    private HttpServer(Process process, int port) {
        this.process = process;
        this.port = port;
    }

    static HttpServer withToken(Path folder) throws IOException, InterruptedException {
        ProcessBuilder builder = serve(folder);
        builder.environment().put(TOKEN_VARIABLE, TOKEN);
        return start(builder, folder);
    }

    static HttpServer withoutAuthentication(Path folder) throws IOException, InterruptedException {
        ProcessBuilder builder = serve(folder);
        builder.environment().remove(TOKEN_VARIABLE);
        builder.command().add("--no-auth");
        return start(builder, folder);
    }

    String url(String path) {
        return "http://127.0.0.1:" + port + path;
    }

    @Override
    public void close() {
        Command.stop(process);
    }

    private static ProcessBuilder serve(Path folder) {
        return new ProcessBuilder(Checkout.server("serve", folder.resolve("state")));
    }

    private static HttpServer start(ProcessBuilder builder, Path folder) throws IOException, InterruptedException {
        int port = freePort();
        Path log = folder.resolve("server.log");
        builder.command().addAll(List.of("--port", Integer.toString(port)));
        Process process =
                builder.redirectErrorStream(true).redirectOutput(log.toFile()).start();
        HttpServer server = new HttpServer(process, port);
        try (HttpClient http = HttpClient.newHttpClient()) {
            while (!server.isHealthy(http)) {
                if (process.waitFor(100, TimeUnit.MILLISECONDS)) {
                    throw new IOException("The server exited:\n" + Files.readString(log));
                }
            }
        } catch (InterruptedException timedOut) {
            server.close();
            throw timedOut;
        }
        return server;
    }

    private boolean isHealthy(HttpClient http) throws InterruptedException {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url("/healthz")))
                .timeout(Duration.ofSeconds(10))
                .build();
        try {
            return http.send(request, BodyHandlers.discarding()).statusCode() == 200;
        } catch (IOException notListeningYet) {
            return false;
        }
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }
}
