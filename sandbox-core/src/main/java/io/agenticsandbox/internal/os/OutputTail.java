package io.agenticsandbox.internal.os;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;

/** The end of an output that may be endless, kept to explain a failure. */
public final class OutputTail {
    private final int capacity;
    private final StringBuilder text = new StringBuilder();

    public OutputTail(int capacity) {
        this.capacity = capacity;
    }

    public synchronized void add(String more) {
        text.append(more);
        if (text.length() > capacity) {
            text.delete(0, text.length() - capacity);
        }
    }

    /** Reads a stream to its end on a thread of its own. */
    public Thread follow(InputStream stream) {
        Thread reader = Threads.platform("output-tail").newThread(() -> {
            byte[] buffer = new byte[1024];
            try (stream) {
                for (int count = stream.read(buffer); count >= 0; count = stream.read(buffer)) {
                    add(new String(buffer, 0, count, UTF_8));
                }
            } catch (IOException closed) {
                // What was read so far is all that there is to keep.
            }
        });
        reader.start();
        return reader;
    }

    public synchronized String text() {
        return text.toString().strip();
    }
}
