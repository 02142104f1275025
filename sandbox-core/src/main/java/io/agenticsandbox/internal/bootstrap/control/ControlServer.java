package io.agenticsandbox.internal.bootstrap.control;

import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.ServerFolder;
import io.agenticsandbox.internal.service.SandboxService;
import io.agenticsandbox.schema.JsonObject;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.StandardProtocolFamily;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.nio.channels.ServerSocketChannel;
import java.time.Duration;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers the operator's commands. Only the server's own user can reach the socket. */
public final class ControlServer {
    private static final Logger LOG = LoggerFactory.getLogger(ControlServer.class);

    private final SandboxService service;

    private ControlServer(SandboxService service) {
        this.service = service;
    }

    /** A server works without its socket, so a failure is only logged. */
    public static Closeable listen(ServerFolder folder, SandboxService service) {
        try {
            ServerSocketChannel listener = ControlSocket.in(
                    folder.path(),
                    address -> ServerSocketChannel.open(StandardProtocolFamily.UNIX)
                            .bind(address));
            Thread.startVirtualThread(() -> new ControlServer(service).accept(listener));
            return listener;
        } catch (IOException e) {
            LOG.warn("The commands shell and allow cannot reach this server: {}", e.toString());
            return () -> {};
        }
    }

    private void accept(ServerSocketChannel listener) {
        try {
            while (true) {
                ControlSocket socket = new ControlSocket(listener.accept());
                Thread.startVirtualThread(() -> serve(socket));
            }
        } catch (IOException closed) {
            // The server is ending.
        }
    }

    private void serve(ControlSocket socket) {
        try (socket) {
            JsonObject request = socket.receive(OutputStream.nullOutputStream());
            try {
                answer(request, socket);
            } catch (SandboxException e) {
                socket.send(new JsonObject().put("error", e.code().name()).put("message", e.getMessage()));
            }
        } catch (IOException | InterruptedException callerGone) {
            // The client has disconnected, so the error cannot be reported.
        }
    }

    private void answer(JsonObject request, ControlSocket socket) throws IOException, InterruptedException {
        switch (request.text("op")) {
            case "find" -> socket.send(new JsonObject().put("ids", service.find(request.text("sandbox"))));
            case "allow" -> {
                service.allow(request.strings("hosts"));
                socket.send(new JsonObject());
            }
            case "shell" -> shell(request, socket);
            default ->
                throw new SandboxException(UNSUPPORTED, "The running server is too old for this command. Restart it.");
        }
    }

    /** Reads keys on a separate thread. Otherwise ending the call would interrupt the reader and close the socket. */
    private void shell(JsonObject request, ControlSocket socket) throws IOException, InterruptedException {
        Pipe keys = Pipe.open();
        Thread call = Thread.currentThread();
        Thread.startVirtualThread(() -> {
            try (OutputStream sink = Channels.newOutputStream(keys.sink())) {
                socket.input().transferTo(sink);
            } catch (IOException ended) {
                // The shell gets the end of its input.
            }
            interruptWhenGone(socket, call);
        });
        try (InputStream source = Channels.newInputStream(keys.source())) {
            socket.send(new JsonObject()
                    .put(
                            "exit_code",
                            service.shell(request.text("sandbox"), request.text("term"), source, socket.pieces())));
        }
    }

    /** Detects a disconnect by a failed write, because the end of input does not mean that the client has left. */
    private static void interruptWhenGone(ControlSocket socket, Thread call) {
        try {
            while (true) {
                socket.sendPiece(new byte[0]);
                Thread.sleep(Duration.ofSeconds(1));
            }
        } catch (IOException | InterruptedException gone) {
            call.interrupt();
        }
    }
}
