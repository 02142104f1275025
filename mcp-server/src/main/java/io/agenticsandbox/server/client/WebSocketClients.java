package io.agenticsandbox.server.client;

import java.time.Duration;
import javax.net.ssl.SSLContext;
import org.eclipse.jetty.client.HttpClient;
import org.eclipse.jetty.io.Connection;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.eclipse.jetty.util.thread.ScheduledExecutorScheduler;
import org.eclipse.jetty.websocket.client.WebSocketClient;
import org.eclipse.jetty.websocket.core.WebSocketConnection;

/** Sets up Jetty's WebSocket client, which takes much less processor time for each byte than the JDK's. */
final class WebSocketClients {
    /** The largest buffer that Jetty's pool reuses. */
    private static final int BUFFER_BYTES = 64 << 10;

    private WebSocketClients() {}

    /** The client's threads are daemons, so nothing has to stop it. */
    static WebSocketClient start(SSLContext trust, Duration connectTimeout) {
        QueuedThreadPool threads = new QueuedThreadPool();
        threads.setDaemon(true);
        SslContextFactory.Client tls = new SslContextFactory.Client();
        tls.setSslContext(trust);

        HttpClient http = new HttpClient();
        http.setExecutor(threads);
        http.setScheduler(new ScheduledExecutorScheduler("websocket-timer", true));
        http.setSslContextFactory(tls);
        http.setConnectTimeout(connectTimeout.toMillis());
        // A redirect could take the token to another host.
        http.setFollowRedirects(false);

        WebSocketClient client = new WebSocketClient(http);
        client.setIdleTimeout(Duration.ZERO);
        client.setInputBufferSize(BUFFER_BYTES);
        client.addEventListener(new Connection.Listener() {
            @Override
            public void onOpened(Connection connection) {
                if (connection instanceof WebSocketConnection webSocket) {
                    webSocket.setUseInputDirectByteBuffers(true);
                }
            }
        });
        LifeCycle.start(client);
        return client;
    }
}
