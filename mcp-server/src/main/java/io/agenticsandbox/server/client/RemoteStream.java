package io.agenticsandbox.server.client;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.ProcessInfo;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.WebSocket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The client's end of a stream's WebSocket. It reads only as fast as its caller does. */
public final class RemoteStream implements SandboxStream {
    private static final byte STDERR = 2;
    private static final int MAX_MESSAGE_BYTES = 256 << 10;
    private static final int MAX_UNREAD_PIECES = 16;
    /** The server pings each second. The JDK may miss the end of a connection that comes while nothing is requested. */
    private static final Duration MAX_SILENCE = Duration.ofSeconds(15);

    /** Each is an Output, a JsonObject or a SandboxException. */
    private final BlockingQueue<Object> inbox = new LinkedBlockingQueue<>();

    private final ReentrantLock sending = new ReentrantLock();
    private final AtomicBoolean wasPinged = new AtomicBoolean();
    private final CompletableFuture<WebSocket> socket = new CompletableFuture<>();
    private JsonObject started = new JsonObject();

    private RemoteStream() {}

    /** Returns once the server has started the process or made the connection. */
    static RemoteStream open(WebSocket.Builder builder, URI url, JsonObject request)
            throws IOException, InterruptedException {
        RemoteStream stream = new RemoteStream();
        try {
            stream.socket.complete(
                    builder.buildAsync(url, stream.new Listener()).get());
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
        return Optional.ofNullable((Output) piece);
    }

    @Override
    public boolean write(byte[] bytes, int offset, int length) throws InterruptedException {
        boolean isOpen = true;
        for (int done = 0; done < length && isOpen; done += MAX_MESSAGE_BYTES) {
            ByteBuffer part = ByteBuffer.wrap(bytes, offset + done, Math.min(MAX_MESSAGE_BYTES, length - done));
            isOpen = send(connection -> connection.sendBinary(part, true));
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

    public void resize(int rows, int columns) throws InterruptedException {
        send(new JsonObject().put("type", "resize").put("rows", rows).put("columns", columns));
    }

    @Override
    public void close() {
        socket.join().abort();
        inbox.add(lost());
    }

    private void send(JsonObject message) throws InterruptedException {
        send(connection -> connection.sendText(message.toString(), true));
    }

    private boolean send(Function<WebSocket, CompletableFuture<WebSocket>> operation) throws InterruptedException {
        sending.lockInterruptibly();
        try {
            operation.apply(socket.join()).get();
            return true;
        } catch (ExecutionException closed) {
            return false;
        } finally {
            sending.unlock();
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
        if (piece != null) {
            socket.join().request(1);
        }
        return piece;
    }

    private static SandboxException lost() {
        return new SandboxException(
                ErrorCode.SANDBOX_LOST,
                "The server closed the connection. It may have ended, or the token may be revoked.");
    }

    /** The JDK hands over a long message in pieces. */
    private final class Listener implements WebSocket.Listener {
        private final StringBuilder text = new StringBuilder();
        private boolean isInMessage;
        private boolean isStderr;

        @Override
        public void onOpen(WebSocket connection) {
            connection.request(MAX_UNREAD_PIECES);
        }

        @Override
        public @Nullable CompletionStage<?> onBinary(WebSocket connection, ByteBuffer data, boolean isLast) {
            if (!isInMessage && data.hasRemaining()) {
                isStderr = data.get() == STDERR;
                isInMessage = true;
            }
            isInMessage &= !isLast;
            if (data.hasRemaining()) {
                byte[] bytes = new byte[data.remaining()];
                data.get(bytes);
                inbox.add(new Output(bytes, isStderr));
            } else {
                connection.request(1);
            }
            return null;
        }

        @Override
        public @Nullable CompletionStage<?> onText(WebSocket connection, CharSequence data, boolean isLast) {
            text.append(data);
            if (!isLast) {
                connection.request(1);
                return null;
            }
            try {
                JsonObject message = JsonObject.of(Json.parse(text.toString()));
                inbox.add(message.has("error") ? RestClient.refusalOf(message, "") : message);
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            text.setLength(0);
            return null;
        }

        @Override
        public @Nullable CompletionStage<?> onPing(WebSocket connection, ByteBuffer data) {
            wasPinged.set(true);
            connection.request(1);
            return null;
        }

        @Override
        public @Nullable CompletionStage<?> onClose(WebSocket connection, int status, String reason) {
            inbox.add(lost());
            return null;
        }

        @Override
        public void onError(WebSocket connection, Throwable error) {
            inbox.add(lost());
        }
    }
}
