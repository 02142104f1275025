package io.agenticsandbox.server.web;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A request body for another thread to read. Close it before the handler returns: Jetty reuses the stream, so a reader
 * that outlived its request would read the next request's body.
 */
public final class UploadBody extends InputStream {
    private final InputStream request;
    private final long declaredLength;
    private final ReentrantLock reading = new ReentrantLock();
    private volatile @Nullable Thread reader;
    private volatile boolean closed;
    private long received;

    /** The length is negative if none was declared. */
    public UploadBody(InputStream request, long declaredLength) {
        this.request = request;
        this.declaredLength = declaredLength;
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        reading.lock();
        try {
            reader = Thread.currentThread();
            if (closed) {
                throw new IOException("The request has ended.");
            }
            int count = request.read(buffer, offset, length);
            if (count < 0 && received < declaredLength) {
                throw new EOFException("The body ended after " + received + " of " + declaredLength + " bytes.");
            }
            received += Math.max(count, 0);
            return count;
        } finally {
            reader = null;
            reading.unlock();
        }
    }

    /** Interrupts a read in progress, and waits for it to end. */
    @Override
    public void close() {
        closed = true;
        Thread blocked = reader;
        if (blocked != null) {
            blocked.interrupt();
        }
        reading.lock();
        try {
            // Holding the lock means that no read is in progress.
        } finally {
            reading.unlock();
        }
    }
}
