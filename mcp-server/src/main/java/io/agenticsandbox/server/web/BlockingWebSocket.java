package io.agenticsandbox.server.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.Json;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.eclipse.jetty.ee10.websocket.server.JettyWebSocketServerContainer;
import org.eclipse.jetty.io.ArrayByteBufferPool;
import org.eclipse.jetty.io.ByteBufferPool;
import org.eclipse.jetty.io.RetainableByteBuffer;
import org.eclipse.jetty.websocket.api.Callback;
import org.eclipse.jetty.websocket.api.Session;
import org.eclipse.jetty.websocket.api.StatusCode;

/**
 * A server's WebSocket for virtual threads. A send waits until the client reads, and nothing is read until it is asked for, so
 * neither side can fill the server's memory. It is closed when the caller's token is revoked.
 */
public final class BlockingWebSocket {
    /** A browser cannot set headers on a WebSocket, so it offers this subprotocol and its token as a second one. */
    public static final String PROTOCOL = "agentic-sandbox";

    private static final String TOKEN_PREFIX = "bearer.";
    private static final int MAX_MESSAGE_BYTES = 1 << 20;
    private static final Duration CLOSING_TIME = Duration.ofSeconds(30);
    private static final long MAX_POOLED_BYTES = 4 << 20;
    private static final ByteBufferPool SEND_BUFFERS =
            new ArrayByteBufferPool(0, 16 << 10, MAX_MESSAGE_BYTES, Integer.MAX_VALUE, 0, MAX_POOLED_BYTES);

    /** Runs on a thread of its own, which is interrupted when the connection ends. */
    public interface Handler {
        void serve(BlockingWebSocket socket) throws IOException, InterruptedException;
    }

    public sealed interface Message {}

    public record Text(String text) implements Message {}

    public record Binary(ByteBuffer bytes) implements Message {}

    private final BooleanSupplier stillAllowed;
    private final Handler handler;
    private final CompletableFuture<Session> session = new CompletableFuture<>();
    private final BlockingQueue<Message> inbox = new LinkedBlockingQueue<>();
    private final CompletableFuture<Boolean> closed = new CompletableFuture<>();

    private BlockingWebSocket(BooleanSupplier stillAllowed, Handler handler) {
        this.stillAllowed = stillAllowed;
        this.handler = handler;
    }

    public static boolean isRequested(HttpServletRequest request) {
        return "websocket".equalsIgnoreCase(request.getHeader("Upgrade"));
    }

    /** The token that a browser has offered as a subprotocol, in hexadecimal. */
    public static Optional<String> tokenOf(HttpServletRequest request) {
        return Stream.ofNullable(request.getHeader("Sec-WebSocket-Protocol"))
                .flatMap(header -> Stream.of(header.split(" *, *")))
                .filter(offer -> offer.startsWith(TOKEN_PREFIX))
                .map(offer -> offer.substring(TOKEN_PREFIX.length()))
                .filter(hex -> hex.length() % 2 == 0 && hex.chars().allMatch(HexFormat::isHexDigit))
                .findFirst()
                .map(hex -> new String(HexFormat.of().parseHex(hex), UTF_8));
    }

    public static void accept(
            HttpServletRequest request, HttpServletResponse response, BooleanSupplier stillAllowed, Handler handler)
            throws IOException {
        BlockingWebSocket socket = new BlockingWebSocket(stillAllowed, handler);
        boolean isUpgraded = isRequested(request)
                && JettyWebSocketServerContainer.getContainer(request.getServletContext())
                        .upgrade(
                                (offer, answer) -> {
                                    if (offer.hasSubProtocol(PROTOCOL)) {
                                        answer.setAcceptedSubProtocol(PROTOCOL);
                                    }
                                    // Compressing would cost more than the copy itself.
                                    answer.setExtensions(List.of());
                                    return socket.new Endpoint();
                                },
                                request,
                                response);
        if (!isUpgraded) {
            throw new SandboxException(ErrorCode.INVALID_ARGUMENT, "This route takes only a WebSocket handshake.");
        }
    }

    public boolean isOpen() {
        return !closed.isDone();
    }

    /** Waits for the next message. */
    public Message receive() throws InterruptedException {
        if (!isOpen()) {
            throw new InterruptedException();
        }
        session.join().demand();
        return inbox.take();
    }

    /** For a handler that only sends. The client's close is noticed only while something reads. */
    public void discardInput() {
        startReader(() -> {
            while (isOpen()) {
                receive();
            }
        });
    }

    /** What reads beside the handler's own thread. */
    public interface Reader {
        void run() throws IOException, InterruptedException;
    }

    /** The reader is interrupted when the connection ends. */
    public void startReader(Reader reader) {
        Thread thread = Thread.startVirtualThread(() -> {
            try {
                reader.run();
            } catch (IOException | InterruptedException | IllegalStateException ended) {
                // The connection has ended.
            }
        });
        CompletableFuture<Void> unused = closed.thenRun(thread::interrupt);
    }

    public void send(Object json) throws IOException, InterruptedException {
        await(done -> session.join().sendText(Json.text(json), done));
    }

    /** The JDK copies what it sends to a direct buffer anyway, so joining the two parts in one costs nothing more. */
    public void sendBytes(byte prefix, byte[] bytes) throws IOException, InterruptedException {
        RetainableByteBuffer buffer = SEND_BUFFERS.acquire(1 + bytes.length, true);
        ByteBuffer message =
                buffer.getByteBuffer().clear().put(prefix).put(bytes).flip();
        await(done -> session.join().sendBinary(message, Callback.from(done, buffer::release)));
    }

    private static void await(Consumer<Callback> operation) throws IOException, InterruptedException {
        try {
            Callback.Completable.with(operation::accept).get();
        } catch (ExecutionException e) {
            throw new IOException("The WebSocket has closed.", e);
        }
    }

    private void serve(Session opened) {
        try {
            handler.serve(this);
        } catch (IOException | InterruptedException ended) {
            // The client has left, or its token was revoked.
        } finally {
            opened.setIdleTimeout(CLOSING_TIME);
            opened.close(StatusCode.NORMAL, "", Callback.NOOP);
        }
    }

    /** While a write to the sandbox waits, nothing is read, so only a ping shows that the client has left. */
    private void watch(Session opened, Thread worker) {
        AtomicBoolean isPinging = new AtomicBoolean();
        while (!awaitClose(Responses.HEARTBEAT) && stillAllowed.getAsBoolean()) {
            if (opened.isOpen() && isPinging.compareAndSet(false, true)) {
                opened.sendPing(
                        ByteBuffer.allocate(0),
                        Callback.from(() -> isPinging.set(false), failure -> closed.complete(true)));
            }
        }
        if (isOpen()) {
            opened.close(StatusCode.POLICY_VIOLATION, "The token was revoked.", Callback.NOOP);
            closed.complete(true);
        }
        worker.interrupt();
        // A client that has stopped reading never answers the close.
        LockSupport.parkNanos(Responses.HEARTBEAT.toNanos());
        opened.disconnect();
    }

    private boolean awaitClose(Duration time) {
        try {
            return closed.get(time.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException stillOpen) {
            return false;
        } catch (InterruptedException | ExecutionException e) {
            return true;
        }
    }

    /** Public because Jetty calls it by reflection. */
    public final class Endpoint implements Session.Listener {
        @Override
        public void onWebSocketOpen(Session opened) {
            opened.setIdleTimeout(Duration.ZERO);
            opened.setMaxBinaryMessageSize(MAX_MESSAGE_BYTES);
            opened.setMaxTextMessageSize(MAX_MESSAGE_BYTES);
            opened.setMaxFrameSize(MAX_MESSAGE_BYTES);
            opened.setInputBufferSize(64 << 10);
            session.complete(opened);
            Thread worker = Thread.startVirtualThread(() -> serve(opened));
            Thread.startVirtualThread(() -> watch(opened, worker));
        }

        @Override
        public void onWebSocketText(String text) {
            inbox.add(new Text(text));
        }

        @Override
        public void onWebSocketBinary(ByteBuffer payload, Callback callback) {
            ByteBuffer copy =
                    ByteBuffer.allocate(payload.remaining()).put(payload).flip();
            callback.succeed();
            inbox.add(new Binary(copy));
        }

        @Override
        public void onWebSocketClose(int status, String reason, Callback callback) {
            closed.complete(true);
            callback.succeed();
        }

        @Override
        public void onWebSocketError(Throwable cause) {
            closed.complete(true);
        }
    }
}
