package io.agenticsandbox.testing;

import io.agenticsandbox.schema.BlockInput;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** Writes never wait. Unlike the JDK's piped streams, it does not poll, and any thread may write. */
public final class MemoryPipe extends OutputStream {
    private final BlockingQueue<byte[]> pieces = new LinkedBlockingQueue<>();

    @Override
    public void write(int value) {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        if (length > 0) {
            pieces.add(Arrays.copyOfRange(bytes, offset, offset + length));
        }
    }

    @Override
    public void close() {
        pieces.add(new byte[0]);
    }

    /** For its one reader. */
    public InputStream input() {
        return new BlockInput() {
            private ByteBuffer current = ByteBuffer.allocate(0);
            private boolean ended;

            @Override
            public int read(byte[] buffer, int offset, int length) throws IOException {
                if (!current.hasRemaining() && !ended) {
                    try {
                        current = ByteBuffer.wrap(pieces.take());
                    } catch (InterruptedException e) {
                        throw new InterruptedIOException();
                    }
                    ended = !current.hasRemaining();
                }
                int count = Math.min(length, current.remaining());
                current.get(buffer, offset, count);
                return ended ? -1 : count;
            }
        };
    }
}
