package io.agenticsandbox.internal.image.docker;

import io.agenticsandbox.schema.QueuedInput;
import java.io.IOException;
import java.io.InputStream;
import java.io.InterruptedIOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Pipes the channel's output to the Docker client, which needs an InputStream. */
final class StdinPipe extends OutputStream {
    private final QueuedInput reader = new QueuedInput(16);

    @Override
    public void write(int value) throws IOException {
        write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        try {
            if (!reader.put(ByteBuffer.wrap(Arrays.copyOfRange(bytes, offset, offset + length)))) {
                throw new IOException("the container's input is closed");
            }
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        }
    }

    @Override
    public void close() {
        reader.close();
    }

    InputStream reader() {
        return reader;
    }
}
