package io.agenticsandbox.server.client;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.function.Consumer;

/** Listens on a local port, and forwards each connection to a port in the sandbox. */
public final class PortForwarder implements AutoCloseable {
    private final RestClient server;
    private final String sandboxPath;
    private final int port;
    private final ServerSocket listener;
    private final Consumer<String> failures;

    public PortForwarder(
            RestClient server, String sandboxPath, InetSocketAddress local, int port, Consumer<String> failures)
            throws IOException {
        this.server = server;
        this.sandboxPath = sandboxPath;
        this.port = port;
        this.failures = failures;
        this.listener = new ServerSocket(local.getPort(), 0, local.getAddress());
    }

    public int localPort() {
        return listener.getLocalPort();
    }

    /** Accepts connections until the forwarder is closed. */
    public void run() {
        try {
            while (true) {
                Socket client = listener.accept();
                Thread.ofPlatform().daemon().start(() -> forward(client));
            }
        } catch (IOException e) {
            if (!listener.isClosed()) {
                failures.accept(String.valueOf(e.getMessage()));
            }
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private void forward(Socket client) {
        try (client) {
            client.setTcpNoDelay(true);
            // Reset the connection unless the stream ends cleanly, so that a truncated response does not look
            // complete.
            client.setSoLinger(true, 0);
            try (RemoteStream stream = server.openStream(sandboxPath, new JsonObject().put("port", port))) {
                Streams.copy(
                        stream,
                        client.getInputStream(),
                        client.getOutputStream(),
                        OutputStream.nullOutputStream(),
                        client::shutdownOutput);
            }
            client.setSoLinger(false, 0);
        } catch (SandboxException e) {
            failures.accept(e.code().label() + ": " + e.getMessage());
        } catch (IOException | InterruptedException clientGone) {
            // Closing the stream has already closed the connection in the sandbox.
        }
    }
}
