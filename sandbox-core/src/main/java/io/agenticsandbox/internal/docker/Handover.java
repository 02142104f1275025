package io.agenticsandbox.internal.docker;

import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/** Joins the channel's writer to the Docker client, which wants a stream to read. Piped streams poll; this does not. */
final class Handover extends OutputStream {
    private static final int MOST_PIECES = 16;

    private final BlockingQueue<ByteBuffer> pieces = new ArrayBlockingQueue<>(MOST_PIECES);
    private volatile boolean closed;

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        if (closed) {
            throw new IOException("the container's input is closed");
        }
        try {
            pieces.put(ByteBuffer.wrap(Arrays.copyOfRange(bytes, offset, offset + length)));
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        }
    }

    @Override
    public void close() {
        closed = true;
        // Frees a writer that waits for room, and wakes a reader that waits for bytes.
        pieces.clear();
        pieces.offer(ByteBuffer.allocate(0));
    }

    InputStream reader() {
        return new InputStream() {
            private ByteBuffer current = ByteBuffer.allocate(0);

            @Override
            public int read() throws IOException {
                return fill() ? Byte.toUnsignedInt(current.get()) : -1;
            }

            @Override
            public int read(byte[] buffer, int offset, int length) throws IOException {
                if (!fill()) {
                    return -1;
                }
                int count = Math.min(length, current.remaining());
                current.get(buffer, offset, count);
                return count;
            }

            private boolean fill() throws IOException {
                try {
                    while (!current.hasRemaining() && !closed) {
                        current = pieces.take();
                    }
                    return !closed;
                } catch (InterruptedException e) {
                    throw new InterruptedIOException();
                }
            }
        };
    }
}
