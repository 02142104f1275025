package io.agenticsandbox.internal.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Reads the server's name from the first message of TLS (RFC 8446, 4.1.2), and leaves the stream as it was. */
final class ClientHello {
    private static final int HANDSHAKE = 0x16;
    private static final int MAX_BYTES = 1 << 16;
    private static final int RECORD_HEADER = 5;

    private ClientHello() {}

    static boolean comesNext(InputStream input) throws IOException {
        input.mark(1);
        int first = input.read();
        input.reset();
        return first == HANDSHAKE;
    }

    static Optional<String> serverName(InputStream input) throws IOException {
        input.mark(2 * MAX_BYTES + RECORD_HEADER);
        try {
            ByteBuffer hello = message(new DataInputStream(input));
            input.reset();
            // Skips the version and the random bytes. The session id, ciphers and compression methods follow.
            hello.position(hello.position() + 34);
            take(hello, Byte.toUnsignedInt(hello.get()));
            take(hello, hello.getChar());
            take(hello, Byte.toUnsignedInt(hello.get()));
            List<String> names = new ArrayList<>();
            for (ByteBuffer extensions = hello.hasRemaining() ? take(hello, hello.getChar()) : hello;
                    extensions.hasRemaining(); ) {
                boolean isServerName = extensions.getChar() == 0;
                ByteBuffer extension = take(extensions, extensions.getChar());
                for (ByteBuffer list = take(extension, isServerName ? extension.getChar() : 0); list.hasRemaining(); ) {
                    names.add(ISO_8859_1
                            .decode(take(list.position(list.position() + 1), list.getChar()))
                            .toString());
                }
            }
            if (names.size() > 1) {
                throw new ProtocolException("TLS names several servers");
            }
            return names.stream().findFirst();
        } catch (BufferUnderflowException | IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new ProtocolException("the TLS greeting is malformed");
        }
    }

    /** Reads the handshake message, which may be split over several records. */
    private static ByteBuffer message(DataInputStream input) throws IOException {
        ByteBuffer message = ByteBuffer.allocate(MAX_BYTES);
        for (int read = 0; message.position() < 4 || message.position() < 4 + (message.getInt(0) & 0xffffff); ) {
            boolean isHandshake = input.readUnsignedByte() == HANDSHAKE;
            input.skipNBytes(2);
            byte[] record = new byte[input.readUnsignedShort()];
            read += RECORD_HEADER + record.length;
            if (!isHandshake || read > MAX_BYTES) {
                throw new ProtocolException("the TLS greeting is malformed");
            }
            input.readFully(record);
            message.put(record);
        }
        return message.slice(4, message.getInt(0) & 0xffffff);
    }

    private static ByteBuffer take(ByteBuffer bytes, int length) {
        ByteBuffer part = bytes.slice(bytes.position(), length);
        bytes.position(bytes.position() + length);
        return part;
    }
}
