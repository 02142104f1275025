package io.agenticsandbox.schema;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Optional;

/** One message of a stream in the Connect protocol: a byte of flags, a length of four bytes, and JSON. */
public record ConnectFrame(boolean isLast, JsonObject message) {
    private static final int HEADER_BYTES = 5;
    private static final int LAST = 2;

    /** Empty at the end of the input. A compressed frame is refused. */
    public static Optional<ConnectFrame> read(InputStream input, int maxBytes) throws IOException {
        ByteBuffer header = ByteBuffer.wrap(input.readNBytes(HEADER_BYTES));
        if (!header.hasRemaining()) {
            return Optional.empty();
        }
        if (header.remaining() < HEADER_BYTES) {
            throw new EOFException("a frame's header is cut short");
        }
        int flags = header.get();
        int length = header.getInt();
        if ((flags & ~LAST) != 0) {
            throw new ProtocolException("a frame is compressed, or has unknown flags");
        }
        if (length < 0 || length > maxBytes) {
            throw new ProtocolException("a frame has more than " + maxBytes + " bytes");
        }
        byte[] payload = input.readNBytes(length);
        if (payload.length < length) {
            throw new EOFException("a frame is cut short");
        }
        if (!(Json.parse(payload) instanceof Map<?, ?> message)) {
            throw new ProtocolException("a frame holds no JSON object");
        }
        return Optional.of(new ConnectFrame(flags == LAST, JsonObject.of(message)));
    }

    public byte[] bytes() {
        byte[] payload = Json.bytes(message);
        return ByteBuffer.allocate(HEADER_BYTES + payload.length)
                .put((byte) (isLast ? LAST : 0))
                .putInt(payload.length)
                .put(payload)
                .array();
    }
}
