package io.agenticsandbox.server.http;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.server.e2b.E2bApi;
import io.agenticsandbox.server.rest.RestErrors;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpFilter;
import jakarta.servlet.http.HttpServlet;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Optional;
import java.util.concurrent.Executors;
import org.eclipse.jetty.ee10.servlet.FilterHolder;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.ee10.websocket.server.config.JettyWebSocketServletContainerInitializer;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** The HTTP server of `serve`, and the inner server that sandboxes connect to. */
public final class HttpServer {
    private static final int ACCEPT_QUEUE = 1024;
    /** The idle timeout. Only a client that stops reading or sending reaches it. */
    private static final Duration MAX_SILENCE = Duration.ofMinutes(2);

    private final Server jetty;
    private final ServerConnector connector;
    private final ServletContextHandler routes = new ServletContextHandler();

    private HttpServer(Services services, InetSocketAddress address, Optional<Tls> tls, HttpFilter access) {
        QueuedThreadPool threads = new QueuedThreadPool();
        threads.setVirtualThreadsExecutor(Executors.newVirtualThreadPerTaskExecutor());
        jetty = new Server(threads);
        HttpConfiguration http = new HttpConfiguration();
        http.setSendServerVersion(false);
        // The access filter checks the Host header, and a client that connects by IP address sends no SNI name.
        http.addCustomizer(new SecureRequestCustomizer(false));
        connector = new ServerConnector(jetty, tls.map(Tls::load).orElse(null), new HttpConnectionFactory(http));
        connector.setHost(address.getHostString());
        connector.setPort(address.getPort());
        connector.setAcceptQueueSize(ACCEPT_QUEUE);
        connector.setIdleTimeout(MAX_SILENCE.toMillis());
        jetty.addConnector(connector);
        routes.addFilter(new FilterHolder(access), "/*", EnumSet.of(DispatcherType.REQUEST));
        JettyWebSocketServletContainerInitializer.configure(routes, null);
        DownloadServlet downloads = new DownloadServlet(services.settings().stateDir());
        serve(DownloadServlet.PATH + "*", downloads);
        serve("/mcp/*", new StreamableServlet(services, downloads));
        serve("/sse/*", new SseServlet(services, downloads));
        serve(RestSchema.ROOT + "/*", new RestServlet(services));
        serve("/", new StatusServlet(services.sandboxes()));
        jetty.setErrorHandler(HttpServer::refuseMalformed);
        jetty.setHandler(routes);
    }

    public static HttpServer outer(
            Services services, InetSocketAddress address, Optional<Tls> tls, AccessPolicy policy) {
        Optional<E2bApi> e2b = services.answersE2b() ? Optional.of(e2bApi(services, policy)) : Optional.empty();
        HttpServer server = new HttpServer(services, address, tls, new AccessFilter(services.sandboxes(), policy, e2b));
        server.serve("/metrics", new MetricsServlet(services.sandboxes()));
        // The empty pattern is the root itself.
        server.serve("", new ConsoleServlet());
        server.serve("/console/*", new ConsoleServlet());
        return server;
    }

    static HttpServer inner(Services services, InnerFilter access) {
        return new HttpServer(
                services, new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), Optional.empty(), access);
    }

    /** Starts the server and returns the actual port, which differs if port 0 was requested. */
    public int start() throws IOException {
        try {
            jetty.start();
            return connector.getLocalPort();
        } catch (Exception e) {
            throw new IOException(
                    "Cannot listen on " + connector.getHost() + ":" + connector.getPort() + " ("
                            + requireNonNullElse(e.getCause(), e).getMessage() + "). Choose another --port.",
                    e);
        }
    }

    public void stop() throws Exception {
        jetty.stop();
    }

    public void join() throws InterruptedException {
        jetty.join();
    }

    private static E2bApi e2bApi(Services services, AccessPolicy policy) {
        try {
            return new E2bApi(
                    services.sandboxes(),
                    services.settings(),
                    services.bodies(),
                    key -> policy.identifyToken(key, services.sandboxes().tokens()),
                    TokenFile.readOrCreate(services.settings().stateDir(), "e2b-secret"),
                    policy.token().orElse(""));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void serve(String pattern, HttpServlet servlet) {
        routes.addServlet(new ServletHolder(servlet), pattern);
    }

    /** Adds an error code to the errors that Jetty itself raises, without echoing any part of the request. */
    private static boolean refuseMalformed(Request request, Response response, Callback callback) {
        int status =
                request.getAttribute(ErrorHandler.ERROR_STATUS) instanceof Integer given ? given : response.getStatus();
        response.setStatus(status);
        response.getHeaders().put("Content-Type", "application/json");
        JsonObject body = status == 500
                ? RestErrors.body(INTERNAL, "The server failed; its log has the cause. Try again.")
                : RestErrors.body(
                        INVALID_ARGUMENT, "The request's method, path or headers cannot be used. Check them.");
        response.write(true, ByteBuffer.wrap(Json.bytes(body)), callback);
        return true;
    }
}
