package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.SslConnectionFactory;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.ssl.SslContextFactory;

/** Jetty on loopback, in plain HTTP and in TLS for some names under .test, with an authority of its own. */
public final class WebServer implements AutoCloseable {
    private static final String CERTIFICATES = """
            new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
            $new -subj /CN=test-authority -addext keyUsage=critical,keyCertSign -keyout ca.key -out ca.pem
            $new -subj /CN=test-server -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE \\
                -addext subjectAltName=DNS:index.test,DNS:api.test,DNS:other.test -keyout server.key -out server.pem
            openssl pkcs12 -export -inkey server.key -in server.pem -passout pass:test -out server.p12""";

    /** Answers one path. */
    public interface Page {
        void serve(Request request, Response response, OutputStream body) throws Exception;
    }

    private final org.eclipse.jetty.server.Server jetty = new org.eclipse.jetty.server.Server();
    private final Map<String, Page> pages = new ConcurrentHashMap<>();
    private final ServerConnector plain = new ServerConnector(jetty);
    private final ServerConnector secure;
    private final Path folder;

    public WebServer(Path folder) throws Exception {
        this.folder = folder;
        Command.Outcome made = Command.run(new ProcessBuilder("sh", "-e").directory(folder.toFile()), CERTIFICATES);
        assertThat(made.exitCode()).as(made.stderr()).isZero();
        SslContextFactory.Server tls = new SslContextFactory.Server();
        tls.setKeyStorePath(folder.resolve("server.p12").toString());
        tls.setKeyStorePassword("test");
        HttpConfiguration http = new HttpConfiguration();
        http.addCustomizer(new SecureRequestCustomizer(false));
        secure = new ServerConnector(jetty, new SslConnectionFactory(tls, "http/1.1"), new HttpConnectionFactory(http));
        for (ServerConnector connector : List.of(plain, secure)) {
            connector.setHost("127.0.0.1");
            jetty.addConnector(connector);
        }
        jetty.setHandler(new Handler.Abstract() {
            @Override
            public boolean handle(Request request, Response response, Callback callback) throws Exception {
                Page page = pages.get(request.getHttpURI().getPath());
                if (page != null) {
                    try (OutputStream body = Content.Sink.asOutputStream(response)) {
                        page.serve(request, response, body);
                    }
                    callback.succeeded();
                }
                return page != null;
            }
        });
        jetty.start();
    }

    public void on(String path, Page page) {
        pages.put(path, page);
    }

    public void on(String path, String type, byte[] content) {
        on(path, (request, response, body) -> {
            response.getHeaders().put("Content-Type", type);
            body.write(content);
        });
    }

    /** The server's flags that allow these names, and route them here. */
    public List<String> flags(String... names) {
        List<String> flags =
                new ArrayList<>(List.of("--ca-file", folder.resolve("ca.pem").toString()));
        for (String name : names) {
            flags.addAll(List.of(
                    "--allow-host",
                    name,
                    "--route",
                    name + ":443=127.0.0.1:" + secure.getLocalPort(),
                    "--route",
                    name + ":80=127.0.0.1:" + plainPort()));
        }
        return flags;
    }

    public int plainPort() {
        return plain.getLocalPort();
    }

    @Override
    public void close() throws IOException {
        try {
            jetty.stop();
        } catch (Exception e) {
            throw new IOException(e);
        }
    }
}
