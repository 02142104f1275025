package io.agenticsandbox.internal.os.net;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.agenticsandbox.schema.BlockInput;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Optional;

/** The ways in which HTTP/1 says where a body ends. */
public final class HttpBodies {
    private static final int MAX_CHUNK_LINE_LENGTH = 4096;
    private static final int MAX_TRAILERS = 64;

    private HttpBodies() {}

    /** The bytes of the body that follows a head. One that is cut short fails, and closing it does nothing. */
    public static InputStream reading(HttpHead head, InputStream input) {
        if (head.first("Transfer-Encoding").isPresent()) {
            return dechunking(input);
        }
        Optional<Long> length = head.first("Content-Length").map(Long::parseLong);
        return length.isEmpty() && head.status() != 0 ? input : new Pieces(input, length.orElse(0L), false);
    }

    /** Chunk extensions and trailers are dropped. */
    public static InputStream dechunking(InputStream input) {
        return new Pieces(input, 0, true);
    }

    /** Writes a body in the way that its head announces. Closing it ends the body, not the stream. */
    public static OutputStream writing(HttpHead head, OutputStream output) {
        boolean chunked = head.first("Transfer-Encoding").isPresent();
        return new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                if (!chunked) {
                    output.write(bytes, offset, length);
                } else if (length > 0) {
                    byte[] size = (Integer.toHexString(length) + "\r\n").getBytes(US_ASCII);
                    output.write(ByteBuffer.allocate(size.length + length + 2)
                            .put(size)
                            .put(bytes, offset, length)
                            .put((byte) '\r')
                            .put((byte) '\n')
                            .array());
                }
            }

            @Override
            public void close() throws IOException {
                if (chunked) {
                    output.write("0\r\n\r\n".getBytes(US_ASCII));
                }
            }
        };
    }

    private static final class Pieces extends BlockInput {
        private final InputStream input;
        private long left;
        private boolean moreChunks;
        private boolean inChunk;

        Pieces(InputStream input, long length, boolean chunked) {
            this.input = input;
            this.left = length;
            this.moreChunks = chunked;
        }

        @Override
        public int read(byte[] buffer, int offset, int length) throws IOException {
            if (left == 0 && moreChunks) {
                nextChunk();
            }
            if (left == 0) {
                return -1;
            }
            int count = input.read(buffer, offset, (int) Math.min(length, left));
            if (count < 0) {
                throw new EOFException("the body ended early");
            }
            left -= count;
            return count;
        }

        private void nextChunk() throws IOException {
            boolean endedRightly = !inChunk || HttpHead.readLine(input, 1).isEmpty();
            String size = HttpHead.readLine(input, MAX_CHUNK_LINE_LENGTH).replaceFirst("(?s)[ \t]*;.*", "");
            if (!endedRightly || !size.matches("\\p{XDigit}{1,15}")) {
                throw new ProtocolException("a chunk of the body is malformed");
            }
            left = Long.parseLong(size, 16);
            inChunk = true;
            moreChunks = left > 0;
            for (int trailers = 0;
                    !moreChunks
                            && !HttpHead.readLine(input, MAX_CHUNK_LINE_LENGTH).isEmpty();
                    trailers++) {
                if (trailers == MAX_TRAILERS) {
                    throw new ProtocolException("the body has too many trailers");
                }
            }
        }
    }
}
