package io.agenticsandbox.server.stdio;

import io.agenticsandbox.schema.BlockInput;
import java.io.IOException;
import java.io.InputStream;

/** Exposes each line of a stream as its own stream, so that no line has to be buffered in full. */
final class Lines extends BlockInput {
    private final InputStream input;
    private final byte[] buffer = new byte[64 << 10];
    private int position;
    private int limit;
    private boolean lineEnded = true;

    Lines(InputStream input) {
        this.input = input;
    }

    /** Moves to the next line that is not blank. False at the end of the input. */
    boolean next() throws IOException {
        while (!lineEnded && fill()) {
            lineEnded = buffer[position++] == '\n';
        }
        while (fill()) {
            if (!Character.isWhitespace(buffer[position])) {
                lineEnded = false;
                return true;
            }
            position++;
        }
        return false;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        if (lineEnded || !fill()) {
            return -1;
        }
        int count = 0;
        while (count < length && position < limit && !lineEnded) {
            lineEnded = buffer[position] == '\n';
            target[offset + count++] = buffer[position++];
        }
        return count;
    }

    private boolean fill() throws IOException {
        if (position == limit) {
            position = 0;
            limit = Math.max(0, input.read(buffer));
        }
        return position < limit;
    }
}
