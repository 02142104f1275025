package io.agenticsandbox.server.http;

import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.server.mcp.McpService;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpFilter;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.EnumSet;
import java.util.concurrent.Executors;
import org.eclipse.jetty.ee10.servlet.FilterHolder;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** The HTTP side of `serve`. */
public final class HttpServer {
    private static final int ACCEPT_QUEUE = 1024;

    private final Server jetty;
    private final ServerConnector connector;

    public HttpServer(McpService service, InetSocketAddress address, AccessPolicy policy) {
        this(service, address, new AccessFilter(policy));
    }

    HttpServer(McpService service, InetSocketAddress address, HttpFilter access) {
        QueuedThreadPool threads = new QueuedThreadPool();
        threads.setVirtualThreadsExecutor(Executors.newVirtualThreadPerTaskExecutor());
        jetty = new Server(threads);
        HttpConfiguration http = new HttpConfiguration();
        http.setSendServerVersion(false);
        connector = new ServerConnector(jetty, new HttpConnectionFactory(http));
        connector.setHost(address.getHostString());
        connector.setPort(address.getPort());
        connector.setAcceptQueueSize(ACCEPT_QUEUE);
        jetty.addConnector(connector);

        ServletContextHandler routes = new ServletContextHandler();
        routes.addFilter(new FilterHolder(access), "/*", EnumSet.of(DispatcherType.REQUEST));
        DownloadServlet downloads = new DownloadServlet();
        routes.addServlet(new ServletHolder(downloads), DownloadServlet.PATH + "*");
        routes.addServlet(new ServletHolder(new StreamableServlet(service, downloads)), "/mcp/*");
        routes.addServlet(new ServletHolder(new SseServlet(service, downloads)), "/sse/*");
        routes.addServlet(new ServletHolder(new StatusServlet()), "/");
        ErrorHandler errors = new ErrorHandler();
        errors.setShowStacks(false);
        errors.setShowCauses(false);
        routes.setErrorHandler(errors);
        jetty.setHandler(routes);
    }

    /** Gives the port, which matters when 0 was asked for. */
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

    public void join() throws InterruptedException {
        jetty.join();
    }
}
