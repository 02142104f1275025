package io.agenticsandbox.server.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** A web server on loopback in front of git http-backend, over both HTTP and HTTPS. All but /public needs the token. */
public final class GitHttpServer implements AutoCloseable {
    public static final String USER = "deploy";
    public static final String TOKEN = "git-token-4f9a1c77e2b0";
    public static final String ENCODED_TOKEN = Base64.getEncoder().encodeToString((USER + ":" + TOKEN).getBytes(UTF_8));

    private static final String STORE_PASSWORD = "unimportant";

    private final Path repositories;
    private final Path certificate;
    private final HttpServer plain;
    private final HttpsServer secure;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<String> pathsWithCredential = new CopyOnWriteArrayList<>();

    public GitHttpServer(String name, Path repositories, Path folder) throws Exception {
        this.repositories = repositories;
        this.certificate = folder.resolve("certificate.pem");
        InetSocketAddress anyPort = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        plain = HttpServer.create(anyPort, 0);
        secure = HttpsServer.create(anyPort, 0);
        secure.setHttpsConfigurator(new HttpsConfigurator(selfSigned(name, folder.resolve("keys.p12"))));
        for (HttpServer server : List.of(plain, secure)) {
            server.createContext("/", this::serve);
            server.setExecutor(threads);
            server.start();
        }
    }

    public int plainPort() {
        return plain.getAddress().getPort();
    }

    public int securePort() {
        return secure.getAddress().getPort();
    }

    public Path certificate() {
        return certificate;
    }

    public List<String> pathsWithCredential() {
        return pathsWithCredential;
    }

    @Override
    public void close() {
        plain.stop(0);
        secure.stop(0);
        threads.shutdownNow();
    }

    private void serve(HttpExchange exchange) throws IOException {
        try (exchange) {
            String path = exchange.getRequestURI().getPath();
            String authorization = exchange.getRequestHeaders().getFirst("Authorization");
            if (authorization != null) {
                pathsWithCredential.add(path);
            }
            if (!path.startsWith("/public/") && !("Basic " + ENCODED_TOKEN).equals(authorization)) {
                exchange.getResponseHeaders().add("WWW-Authenticate", "Basic realm=git");
                exchange.sendResponseHeaders(401, -1);
            } else if (path.contains("/moved.git/")) {
                exchange.getResponseHeaders().add("Location", "/other/app.git/info/refs?service=git-upload-pack");
                exchange.sendResponseHeaders(301, -1);
            } else if (path.contains("/talkative.git/")) {
                exchange.getResponseHeaders().add("Content-Type", "text/plain");
                exchange.getResponseHeaders().add("Set-Cookie", "login=biscuit");
                exchange.sendResponseHeaders(500, 0);
                exchange.getResponseBody()
                        .write(("failed for " + TOKEN + " in " + authorization + "\n").getBytes(UTF_8));
            } else {
                runBackend(exchange);
            }
        }
    }

    private void runBackend(HttpExchange exchange) throws IOException {
        ProcessBuilder builder =
                new ProcessBuilder("git", "http-backend").redirectError(ProcessBuilder.Redirect.DISCARD);
        Map<String, String> variables = builder.environment();
        variables.putAll(Map.of(
                "GIT_PROJECT_ROOT",
                repositories.toString(),
                "GIT_HTTP_EXPORT_ALL",
                "1",
                "REMOTE_USER",
                USER,
                "REQUEST_METHOD",
                exchange.getRequestMethod(),
                "PATH_INFO",
                exchange.getRequestURI().getPath(),
                "QUERY_STRING",
                requireNonNullElse(exchange.getRequestURI().getRawQuery(), "")));
        Map.of(
                        "Content-Type",
                        "CONTENT_TYPE",
                        "Content-Encoding",
                        "HTTP_CONTENT_ENCODING",
                        "Git-Protocol",
                        "GIT_PROTOCOL")
                .forEach((header, variable) -> variables.compute(
                        variable,
                        (name, inherited) -> exchange.getRequestHeaders().getFirst(header)));
        Process backend = builder.start();
        try (OutputStream input = backend.getOutputStream()) {
            exchange.getRequestBody().transferTo(input);
        }
        String[] answer = new String(backend.getInputStream().readAllBytes(), ISO_8859_1).split("\r\n\r\n", 2);
        answer[0]
                .lines()
                .map(line -> line.split(": ", 2))
                .forEach(header -> exchange.getResponseHeaders().add(header[0], header[1]));
        String status = requireNonNullElse(exchange.getResponseHeaders().getFirst("Status"), "200");
        exchange.sendResponseHeaders(Integer.parseInt(status.substring(0, 3)), 0);
        exchange.getResponseBody().write(answer[1].getBytes(ISO_8859_1));
    }

    private SSLContext selfSigned(String name, Path file) throws Exception {
        Command.Outcome made = Command.run(
                Path.of(System.getProperty("java.home"), "bin", "keytool").toString(),
                "-genkeypair",
                "-keyalg",
                "EC",
                "-alias",
                name,
                "-dname",
                "CN=" + name,
                "-ext",
                "SAN=dns:" + name,
                "-keystore",
                file.toString(),
                "-storepass",
                STORE_PASSWORD);
        assertThat(made.exitCode()).as(made.toString()).isZero();
        KeyStore store = KeyStore.getInstance(file.toFile(), STORE_PASSWORD.toCharArray());
        Files.writeString(
                certificate,
                "-----BEGIN CERTIFICATE-----\n"
                        + Base64.getMimeEncoder()
                                .encodeToString(store.getCertificate(name).getEncoded())
                        + "\n-----END CERTIFICATE-----\n");
        KeyManagerFactory keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        keys.init(store, STORE_PASSWORD.toCharArray());
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), null, null);
        return context;
    }
}
