package io.agenticsandbox.internal.agent.channel;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/** A length, a stream id, a type and raw bytes. The agent's wire.py mirrors it. */
@SuppressWarnings("ArrayRecordComponent") // A frame is passed on, never shared or compared.
public record Frame(int stream, Type type, byte[] payload) {
    /** Bytes of data that either side may send on a stream before the other grants more. */
    static final int WINDOW = 1 << 20;

    /** What a data frame from the agent costs beyond its bytes, so that tiny ones are bounded too. */
    static final int COST = 64;

    static final int MAX_FROM_AGENT_BYTES = 4 << 20;
    static final byte[] EMPTY = {};

    private static final int HEADER_BYTES = 9;

    /** What a frame means. */
    public enum Type {
        HELLO(1),
        OPEN(2),
        DATA(3),
        ERROR_DATA(4),
        END(5),
        CREDIT(6),
        CANCEL(7),
        EXIT(8);

        private final int code;

        Type(int code) {
            this.code = code;
        }

        static Type of(int code) throws IOException {
            for (Type type : values()) {
                if (type.code == code) {
                    return type;
                }
            }
            throw new IOException("the agent sent a frame of unknown type " + code);
        }
    }

    static Frame read(DataInputStream input) throws IOException {
        int length = input.readInt();
        int stream = input.readInt();
        Type type = Type.of(input.readUnsignedByte());
        if (length < 0 || length > MAX_FROM_AGENT_BYTES) {
            throw new IOException("the agent sent a frame of " + Integer.toUnsignedString(length) + " bytes");
        }
        byte[] payload = new byte[length];
        input.readFully(payload);
        return new Frame(stream, type, payload);
    }

    static Frame credit(int stream, int bytes) {
        return new Frame(
                stream,
                Type.CREDIT,
                ByteBuffer.allocate(Integer.BYTES).putInt(bytes).array());
    }

    void write(OutputStream output) throws IOException {
        output.write(ByteBuffer.allocate(HEADER_BYTES)
                .putInt(payload.length)
                .putInt(stream)
                .put((byte) type.code)
                .array());
        output.write(payload);
    }
}
