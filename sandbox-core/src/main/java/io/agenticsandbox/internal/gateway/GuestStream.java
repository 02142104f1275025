package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.ChannelClosedException;
import io.agenticsandbox.internal.agent.channel.Exchange;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.internal.os.net.Upstreams;
import io.agenticsandbox.schema.BlockInput;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A connection inside a sandbox, carried by an exchange on the agent's channel. The agent's network.py is the other
 * end.
 */
final class GuestStream implements Duplex {
    private static final Duration FOR_EVER = Duration.ofDays(36_500);

    private final Exchange exchange;
    private final GatewayAccount account;
    private final InputStream input = new BufferedInputStream(new Input());
    private final OutputStream output = new Output();
    private final AtomicBoolean closed = new AtomicBoolean();

    GuestStream(Exchange exchange, GatewayAccount account) {
        this.exchange = exchange;
        this.account = account;
    }

    /** Connects to a server inside. The request is the agent's `dial`. */
    static GuestStream dial(Agent agent, JsonObject request, GatewayAccount account) throws InterruptedException {
        GuestStream server = new GuestStream(agent.beginStream(request), account);
        try {
            server.description();
            return server;
        } catch (IOException e) {
            throw new SandboxException(
                    ErrorCode.NOT_READY, "Nothing listens on port " + request.get("port") + " in the sandbox.", e);
        }
    }

    /** Reads the first frame, which describes the connection. */
    JsonObject description() throws IOException {
        return JsonObject.of(Json.parse(next()));
    }

    @Override
    public InputStream input() {
        return input;
    }

    @Override
    public OutputStream output() {
        return output;
    }

    @Override
    public void endOutput() {
        exchange.endInput();
    }

    /** Closes the stream after a delay, once the browser has disconnected. A later response is dropped. */
    @Override
    public void linger() {
        Thread unused = Upstreams.closeLater(this);
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            exchange.close();
        }
    }

    private byte[] next() throws IOException {
        try {
            Optional<Frame> frame = exchange.next(System.nanoTime() + FOR_EVER.toNanos())
                    .filter(found -> found.type() == Frame.Type.DATA);
            byte[] bytes = frame.orElseThrow(() -> new SocketException("the sandbox closed the connection"))
                    .payload();
            account.spend(bytes.length);
            account.countSent(bytes.length);
            return bytes;
        } catch (ChannelClosedException e) {
            throw new IOException("the sandbox has ended", e);
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        }
    }

    private final class Input extends BlockInput {
        private ByteBuffer current = ByteBuffer.allocate(0);
        private boolean ended;

        @Override
        public int read(byte[] buffer, int offset, int length) throws IOException {
            if (!current.hasRemaining() && !ended) {
                current = ByteBuffer.wrap(next());
                ended = !current.hasRemaining();
            }
            int count = Math.min(length, current.remaining());
            current.get(buffer, offset, count);
            return ended ? -1 : count;
        }
    }

    private final class Output extends OutputStream {
        @Override
        public void write(int value) throws IOException {
            write(new byte[] {(byte) value}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            try {
                account.spend(length);
                if (closed.get() || !exchange.write(bytes, offset, length, FOR_EVER)) {
                    throw new SocketException("the sandbox closed the connection");
                }
            } catch (InterruptedException e) {
                throw new InterruptedIOException();
            }
        }
    }
}
