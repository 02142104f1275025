package io.agenticsandbox.server.rest;

import static io.agenticsandbox.ErrorCode.TOO_LARGE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.schema.QueuedInput;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A terminal that receives input through requests, and sends output as a stream of events. */
final class RemoteTerminal implements Terminal {
    private static final int MAX_WAITING = 64;
    private static final int MAX_SIDE = 1000;

    record Input(
            @Nullable String input,
            @Nullable Long rows,
            @Nullable Long columns) {}

    final String sandboxId;
    private final Consumer<byte[]> screen;
    private final QueuedInput keys = new QueuedInput(MAX_WAITING);
    private volatile Size size = Size.DEFAULT;

    RemoteTerminal(String sandboxId, Consumer<byte[]> screen) {
        this.sandboxId = sandboxId;
        this.screen = screen;
    }

    /** Applies whichever of input, rows and columns are present. */
    void accept(Input given) {
        size = new Size(side(given.rows(), size.rows()), side(given.columns(), size.columns()));
        String input = requireNonNullElse(given.input(), "");
        if (input.length() > 1 << 16 || !(input.isEmpty() || keys.offer(ByteBuffer.wrap(input.getBytes(UTF_8))))) {
            throw new SandboxException(
                    TOO_LARGE,
                    "The shell is not reading that much input. Send 65,536 characters at most, and wait for it.");
        }
    }

    void hangUp() {
        keys.end();
    }

    @Override
    public InputStream keys() {
        return keys;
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

    private static int side(@Nullable Long wanted, int current) {
        return wanted == null ? current : (int) Math.min(wanted, MAX_SIDE);
    }
}
