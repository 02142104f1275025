package io.agenticsandbox.server.http;

import io.agenticsandbox.InnerService;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The HTTP routes for agents inside sandboxes, on a loopback port that opens on first use. Only connections that this
 * class opens are served. A connection's address identifies its sandbox, so a caller cannot claim another.
 */
final class InnerServer implements InnerService {
    private final Services services;
    private final Map<SocketAddress, String> sandboxByAddress = new ConcurrentHashMap<>();
    private int port;

    InnerServer(Services services) {
        this.services = services;
    }

    @Override
    public void serve(String sandboxId, InputStream input, OutputStream output) throws IOException {
        try (Socket socket = new Socket(java.net.Proxy.NO_PROXY)) {
            socket.setTcpNoDelay(true);
            socket.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), port()));
            SocketAddress address = socket.getLocalSocketAddress();
            sandboxByAddress.put(address, sandboxId);
            try {
                Thread.startVirtualThread(() -> sendRequests(input, socket));
                socket.getInputStream().transferTo(output);
            } finally {
                sandboxByAddress.remove(address, sandboxId);
            }
        }
    }

    /** Forwards requests. A client that disconnects cancels its call, as on the public server. */
    private static void sendRequests(InputStream input, Socket socket) {
        try {
            try {
                input.transferTo(socket.getOutputStream());
                socket.shutdownOutput();
            } catch (IOException sandboxGone) {
                socket.close();
            }
        } catch (IOException alreadyClosed) {
            // Already closed, so there is nothing to do.
        }
    }

    private synchronized int port() throws IOException {
        if (port == 0) {
            port = HttpServer.inner(services, new InnerFilter(services.sandboxes(), sandboxByAddress::get))
                    .start();
        }
        return port;
    }
}
