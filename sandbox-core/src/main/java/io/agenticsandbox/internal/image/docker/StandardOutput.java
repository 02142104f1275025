package io.agenticsandbox.internal.image.docker;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.schema.BlockInput;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;

/** A container's stdout, taken out of Docker's multiplexed stream of 8-byte headers and payloads. */
final class StandardOutput extends BlockInput {
    private static final int STDOUT = 1;
    private static final int ERROR_PIECE = 1024;

    private final DataInputStream multiplexed;
    private final OutputTail errors;
    private int left;

    StandardOutput(InputStream multiplexed, OutputTail errors) {
        this.multiplexed = new DataInputStream(multiplexed);
        this.errors = errors;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        while (left <= 0) {
            long header = multiplexed.readLong();
            left = (int) header;
            while (header >>> 56 != STDOUT && left > 0) {
                byte[] piece = new byte[Math.min(left, ERROR_PIECE)];
                multiplexed.readFully(piece);
                errors.add(new String(piece, UTF_8));
                left -= piece.length;
            }
        }
        int count = multiplexed.read(buffer, offset, Math.min(length, left));
        left -= Math.max(count, 0);
        return count;
    }
}
