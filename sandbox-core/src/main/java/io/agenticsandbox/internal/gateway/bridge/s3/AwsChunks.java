package io.agenticsandbox.internal.gateway.bridge.s3;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.agenticsandbox.internal.os.net.HttpHead;
import io.agenticsandbox.schema.BlockInput;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.util.Optional;

/**
 * Reads an aws-chunked body and drops its signatures, which were made with the dummy key. It gives the bare data, or,
 * if a checksum trails, unsigned chunks and that checksum for the store to verify.
 */
final class AwsChunks extends BlockInput {
    private static final int BLOCK_BYTES = 128 << 10;
    private static final int MAX_LINE_LENGTH = 4096;
    private static final int MAX_TRAILERS = 8;

    private final InputStream input;
    private final Optional<String> trailer;
    private InputStream block = InputStream.nullInputStream();
    private long leftInBody;
    private long leftInChunk;
    private boolean ended;

    AwsChunks(InputStream input, long decodedLength, Optional<String> trailer) {
        this.input = input;
        this.leftInBody = decodedLength;
        this.trailer = trailer;
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        if (block.available() == 0 && !ended) {
            block = new ByteArrayInputStream(nextBlock());
        }
        return block.read(buffer, offset, length);
    }

    /** The last block is held until the body has ended rightly, so that the store never completes a wrong one. */
    private byte[] nextBlock() throws IOException {
        byte[] data = readData((int) Math.min(BLOCK_BYTES, leftInBody));
        leftInBody -= data.length;
        ended = leftInBody == 0;
        expect(!ended || (leftInChunk == 0 && readChunkSize() == 0));
        if (trailer.isEmpty()) {
            return data;
        }
        ByteArrayOutputStream framed = new ByteArrayOutputStream(data.length + 256);
        if (data.length > 0) {
            framed.write((Integer.toHexString(data.length) + "\r\n").getBytes(US_ASCII));
            framed.write(data);
            framed.write("\r\n".getBytes(US_ASCII));
        }
        if (ended) {
            framed.write(("0\r\n" + trailer.get() + ":" + readChecksum(trailer.get()) + "\r\n\r\n").getBytes(US_ASCII));
        }
        return framed.toByteArray();
    }

    private byte[] readData(int length) throws IOException {
        byte[] data = new byte[length];
        int filled = 0;
        while (filled < length) {
            if (leftInChunk == 0) {
                leftInChunk = readChunkSize();
            }
            int count = (int) Math.min(leftInChunk, length - filled);
            expect(count > 0 && input.readNBytes(data, filled, count) == count);
            filled += count;
            leftInChunk -= count;
            expect(leftInChunk > 0 || HttpHead.readLine(input, 1).isEmpty());
        }
        return data;
    }

    private long readChunkSize() throws IOException {
        String size = HttpHead.readLine(input, MAX_LINE_LENGTH).split(";", 2)[0];
        expect(size.matches("\\p{XDigit}{1,15}"));
        return Long.parseLong(size, 16);
    }

    private String readChecksum(String name) throws IOException {
        for (int lines = 0; lines < MAX_TRAILERS; lines++) {
            String[] line = HttpHead.readLine(input, MAX_LINE_LENGTH).split(":", 2);
            if (line.length == 2
                    && line[0].equalsIgnoreCase(name)
                    && line[1].strip().matches("[A-Za-z0-9+/=]+")) {
                return line[1].strip();
            }
        }
        throw new ProtocolException("the announced checksum does not follow the body");
    }

    private static void expect(boolean holds) throws ProtocolException {
        if (!holds) {
            throw new ProtocolException("the aws-chunked body is malformed, or not as long as announced");
        }
    }
}
