package io.agenticsandbox.server.client;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.ProcessInfo;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.eclipse.jetty.websocket.api.Callback;
import org.eclipse.jetty.websocket.api.Session;
import org.eclipse.jetty.websocket.client.ClientUpgradeRequest;
import org.eclipse.jetty.websocket.client.WebSocketClient;
import org.jspecify.annotations.Nullable;

/** The client's end of a stream's WebSocket. It reads only as fast as its caller does. */
public final class RemoteStream implements SandboxStream {
    private static final byte STDERR = 2;
    private static final int MAX_MESSAGE_BYTES = 256 << 10;
    private static final int MAX_UNREAD_PIECES = 16;
    /** The server pings each second, so a longer silence means that the connection is broken. */
    private static final Duration MAX_SILENCE = Duration.ofSeconds(15);

    /** Output that is still in Jetty's buffer. The callback gives the buffer back. */
    private record Received(ByteBuffer bytes, boolean isStderr, Callback release) {}

    /** Each is a Received, a JsonObject or a SandboxException. */
    private final BlockingQueue<Object> inbox = new LinkedBlockingQueue<>();

    private final AtomicInteger unreadPieces = new AtomicInteger();
    private final AtomicBoolean wasPinged = new AtomicBoolean();
    private final CompletableFuture<Session> socket = new CompletableFuture<>();
    private JsonObject started = new JsonObject();

    private RemoteStream() {}

    /** Returns once the server has started the process or made the connection. */
    static RemoteStream open(WebSocketClient client, ClientUpgradeRequest handshake, JsonObject request)
            throws IOException, InterruptedException {
        RemoteStream stream = new RemoteStream();
        try {
            client.connect(stream.new Listener(), handshake).get();
        } catch (ExecutionException e) {
            throw new IOException("The server did not accept a WebSocket: " + e.getCause(), e);
        }
        try {
            stream.send(request);
            stream.started = JsonObject.of(stream.take(Duration.ofDays(1)));
            return stream;
        } catch (InterruptedException | RuntimeException e) {
            stream.close();
            throw e;
        }
    }

    @Override
    public Optional<ProcessInfo> process() {
        return started.string("process")
                .map(name -> new ProcessInfo(
                        name,
                        "",
                        OptionalInt.empty(),
                        started.integer("pid").orElse(0L).intValue(),
                        ""));
    }

    @Override
    public Optional<Item> next(Duration timeout) throws InterruptedException {
        Object piece = take(timeout);
        if (piece instanceof JsonObject message) {
            return Optional.of(
                    message.text("type").equals("exit")
                            ? new End(message.integer("exit_code").orElse(0L).intValue(), false)
                            : new Output(new byte[0], false));
        }
        if (piece instanceof Received output) {
            byte[] bytes = new byte[output.bytes().remaining()];
            output.bytes().get(bytes);
            output.release().succeed();
            return Optional.of(new Output(bytes, output.isStderr()));
        }
        return Optional.empty();
    }

    /** Writes a port's output to the connection until the stream ends. Unlike {@link #next}, it makes no copy on the heap. */
    void transferTo(SocketChannel connection) throws IOException, InterruptedException {
        while (true) {
            Object piece = take(Duration.ofDays(1));
            if (piece instanceof Received output) {
                while (output.bytes().hasRemaining()) {
                    connection.write(output.bytes());
                }
                output.release().succeed();
            } else if (piece instanceof JsonObject message) {
                if (message.text("type").equals("exit")) {
                    return;
                }
                connection.shutdownOutput();
            }
        }
    }

    @Override
    public boolean write(byte[] bytes, int offset, int length) throws InterruptedException {
        boolean isOpen = true;
        for (int done = 0; done < length && isOpen; done += MAX_MESSAGE_BYTES) {
            ByteBuffer part = ByteBuffer.wrap(bytes, offset + done, Math.min(MAX_MESSAGE_BYTES, length - done));
            isOpen = send(sent -> socket.join().sendBinary(part, sent));
        }
        return isOpen;
    }

    @Override
    public void endInput() {
        try {
            send(new JsonObject().put("type", "end_input"));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    public void resize(Terminal.Size size) throws InterruptedException {
        send(new JsonObject().put("type", "resize").put("rows", size.rows()).put("columns", size.columns()));
    }

    @Override
    public void close() {
        socket.join().disconnect();
        inbox.add(lost());
    }

    private void send(JsonObject message) throws InterruptedException {
        send(sent -> socket.join().sendText(message.toString(), sent));
    }

    private static boolean send(Consumer<Callback> operation) throws InterruptedException {
        try {
            Callback.Completable.with(operation::accept).get();
            return true;
        } catch (ExecutionException closed) {
            return false;
        }
    }

    private @Nullable Object take(Duration timeout) throws InterruptedException {
        Instant end = Instant.now().plus(timeout);
        Object piece = inbox.poll(Math.min(timeout.toMillis(), MAX_SILENCE.toMillis()), TimeUnit.MILLISECONDS);
        while (piece == null && Instant.now().isBefore(end)) {
            if (!wasPinged.getAndSet(false)) {
                throw lost();
            }
            piece = inbox.poll(
                    Math.min(Duration.between(Instant.now(), end).toMillis(), MAX_SILENCE.toMillis()),
                    TimeUnit.MILLISECONDS);
        }
        if (piece instanceof SandboxException failure) {
            inbox.add(failure);
            throw failure;
        }
        if (piece != null && unreadPieces.getAndDecrement() == MAX_UNREAD_PIECES) {
            socket.join().demand();
        }
        return piece;
    }

    private static SandboxException lost() {
        return new SandboxException(
                ErrorCode.SANDBOX_LOST,
                "The server closed the connection. It may have ended, or the token may be revoked.");
    }

    /** Reading pauses while the inbox is full, and {@link #take} resumes it. */
    private void receive(Object piece) {
        boolean hasRoom = unreadPieces.incrementAndGet() < MAX_UNREAD_PIECES;
        inbox.add(piece);
        if (hasRoom) {
            socket.join().demand();
        }
    }

    /** Public because Jetty calls it by reflection. */
    public final class Listener implements Session.Listener {
        private boolean isInMessage;
        private boolean isStderr;

        @Override
        public void onWebSocketOpen(Session opened) {
            socket.complete(opened);
            opened.demand();
        }

        @Override
        public void onWebSocketPartialBinary(ByteBuffer data, boolean isLast, Callback callback) {
            if (!isInMessage && data.hasRemaining()) {
                isStderr = data.get() == STDERR;
                isInMessage = true;
            }
            isInMessage &= !isLast;
            if (data.hasRemaining()) {
                receive(new Received(data, isStderr, callback));
            } else {
                callback.succeed();
                socket.join().demand();
            }
        }

        @Override
        public void onWebSocketText(String text) {
            try {
                JsonObject message = JsonObject.of(Json.parse(text));
                receive(message.has("error") ? RestClient.refusalOf(message, "") : message);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public void onWebSocketPing(ByteBuffer data) {
            wasPinged.set(true);
            socket.join().sendPong(data, Callback.NOOP);
            socket.join().demand();
        }

        @Override
        public void onWebSocketClose(int status, String reason, Callback callback) {
            inbox.add(lost());
            callback.succeed();
        }

        @Override
        public void onWebSocketError(Throwable error) {
            inbox.add(lost());
        }
    }
}
