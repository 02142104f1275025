package io.agenticsandbox.server.client;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.function.Consumer;

/** Listens on a local port, and forwards each connection to a port in the sandbox. */
public final class PortForwarder implements AutoCloseable {
    private final RestClient server;
    private final String sandboxPath;
    private final int port;
    private final ServerSocketChannel listener;
    private final Consumer<String> failures;

    public PortForwarder(
            RestClient server, String sandboxPath, InetSocketAddress local, int port, Consumer<String> failures)
            throws IOException {
        this.server = server;
        this.sandboxPath = sandboxPath;
        this.port = port;
        this.failures = failures;
        this.listener = ServerSocketChannel.open().bind(local);
    }

    public int localPort() {
        return listener.socket().getLocalPort();
    }

    /** Accepts connections until the forwarder is closed. */
    public void run() {
        try {
            while (true) {
                SocketChannel client = listener.accept();
                Thread.ofPlatform().daemon().start(() -> forward(client));
            }
        } catch (IOException e) {
            if (listener.isOpen()) {
                failures.accept(String.valueOf(e.getMessage()));
            }
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void forward(SocketChannel connection) {
        try (Socket client = connection.socket()) {
            client.setTcpNoDelay(true);
            // Reset the connection unless the stream ends cleanly, so that a truncated response does not look
            // complete.
            client.setSoLinger(true, 0);
            try (RemoteStream stream = server.openStream(sandboxPath, new JsonObject().put("port", port))) {
                // Closing the connection ends this thread. An interrupt would close it too early, with a reset.
                Streams.startFeeding(client.getInputStream(), stream);
                stream.transferTo(connection);
            }
            client.setSoLinger(false, 0);
        } catch (SandboxException e) {
            failures.accept(e.code().label() + ": " + e.getMessage());
        } catch (IOException | InterruptedException clientGone) {
            // Closing the stream has already closed the connection in the sandbox.
        }
    }
}
