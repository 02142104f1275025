package io.agenticsandbox.server.rest;

import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;

/** A terminal whose keys come in requests, and whose screen is a stream of events. */
final class RemoteTerminal implements Terminal {
    private static final int MOST_WAITING = 64;
    private static final int LARGEST_SIDE = 1000;
    private static final ByteBuffer END = ByteBuffer.allocate(0);

    final String sandboxId;
    private final Consumer<byte[]> screen;
    private final BlockingQueue<ByteBuffer> keys = new LinkedBlockingQueue<>();
    private volatile Size size = new Size(24, 80);

    RemoteTerminal(String sandboxId, Consumer<byte[]> screen) {
        this.sandboxId = sandboxId;
        this.screen = screen;
    }

    /** Takes input, rows and columns, each if it is there. */
    void accept(JsonObject arguments) {
        size = new Size(side(arguments, "rows", size.rows()), side(arguments, "columns", size.columns()));
        if (keys.size() >= MOST_WAITING || arguments.text("input").length() > 1 << 16) {
            throw new SandboxException(
                    TOO_LARGE,
                    "The shell is not reading that much input. Send 65,536 characters at most, and wait for it.");
        }
        arguments.string("input").ifPresent(text -> keys.add(ByteBuffer.wrap(text.getBytes(UTF_8))));
    }

    void hangUp() {
        keys.add(END);
    }

    @Override
    public InputStream keys() {
        return new InputStream() {
            private ByteBuffer current = ByteBuffer.allocate(1).limit(0);

            @Override
            public int read() throws IOException {
                byte[] one = new byte[1];
                return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
            }

            @Override
            public int read(byte[] buffer, int offset, int length) throws IOException {
                try {
                    current = current.hasRemaining() || current.capacity() == 0 ? current : keys.take();
                } catch (InterruptedException e) {
                    throw new InterruptedIOException();
                }
                int count = Math.min(length, current.remaining());
                current.get(buffer, offset, count);
                return current.capacity() == 0 ? -1 : count;
            }
        };
    }

    @Override
    public OutputStream screen() {
        return new OutputStream() {
            @Override
            public void write(int value) {
                screen.accept(new byte[] {(byte) value});
            }

            @Override
            public void write(byte[] bytes, int offset, int length) {
                screen.accept(Arrays.copyOfRange(bytes, offset, offset + length));
            }
        };
    }

    @Override
    public Size size() {
        return size;
    }

    @Override
    public String type() {
        return "xterm-256color";
    }

    private static int side(JsonObject arguments, String name, int usual) {
        return (int) Math.min(arguments.integer(name).orElse((long) usual), LARGEST_SIDE);
    }
}
