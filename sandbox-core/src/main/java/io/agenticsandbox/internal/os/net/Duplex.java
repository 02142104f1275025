package io.agenticsandbox.internal.os.net;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/** A byte stream in both directions, for virtual threads. One thread may read while another writes. */
public interface Duplex extends Closeable {
    /** Buffered, and supports mark. */
    InputStream input();

    /** Not buffered. */
    OutputStream output();

    /** The other side reads to the end, and may still answer. */
    void endOutput() throws IOException;

    /** Signals that the peer may have left, so that a long idle period should end the input. */
    default void linger() {}

    /** Copies both ways until both have ended or either fails. Closes the far side. */
    static void join(Duplex near, Duplex far) throws IOException, InterruptedException {
        Thread upward = Thread.startVirtualThread(() -> {
            try {
                copy(near.input(), far.output());
                far.linger();
                far.endOutput();
            } catch (IOException broken) {
                closeQuietly(far);
            }
        });
        try (far) {
            copy(far.input(), near.output());
            near.endOutput();
            upward.join();
        }
    }

    /** Starts small, since most connections are idle, and grows for a download. */
    static void copy(InputStream source, OutputStream target) throws IOException {
        byte[] buffer = new byte[16 << 10];
        for (int count = source.read(buffer); count >= 0; count = source.read(buffer)) {
            target.write(buffer, 0, count);
            if (count == buffer.length && count < 256 << 10) {
                buffer = new byte[4 * count];
            }
        }
    }

    static void closeQuietly(Closeable stream) {
        try {
            stream.close();
        } catch (IOException alreadyBroken) {
            // Ignored, because the stream is being closed anyway.
        }
    }
}
