package io.agenticsandbox.internal.bootstrap.control;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/** One connection of the control protocol. Each piece is a length and bytes, and a negative length marks JSON. */
record ControlSocket(SocketChannel channel, DataInputStream input) implements Closeable {
    static final String NAME = "control";

    private static final int MAX_PIECE_BYTES = 4 << 20;

    /** Something done with a socket's address. */
    interface Use<T> {
        T at(UnixDomainSocketAddress address) throws IOException;
    }

    ControlSocket(SocketChannel channel) {
        this(channel, new DataInputStream(Channels.newInputStream(channel)));
    }

    /** An address holds about 100 bytes, so a deep state folder is reached through a link in /tmp. */
    static <T> T in(Path folder, Use<T> use) throws IOException {
        if (folder.toString().getBytes(UTF_8).length < 90) {
            return use.at(UnixDomainSocketAddress.of(folder.resolve(NAME)));
        }
        Path link = Files.createSymbolicLink(Path.of("/tmp", "agentic-sandbox-" + Ids.randomHex(8)), folder);
        try {
            return use.at(UnixDomainSocketAddress.of(link.resolve(NAME)));
        } finally {
            Files.delete(link);
        }
    }

    void send(JsonObject message) throws IOException {
        byte[] bytes = Json.bytes(message);
        send(-bytes.length, bytes);
    }

    /** In one write, so that two threads' pieces cannot mix. */
    void sendPiece(byte[] bytes) throws IOException {
        send(bytes.length, bytes);
    }

    OutputStream pieces() {
        return new OutputStream() {
            @Override
            public void write(int value) throws IOException {
                sendPiece(new byte[] {(byte) value});
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                sendPiece(Arrays.copyOfRange(bytes, offset, offset + length));
            }
        };
    }

    private void send(int length, byte[] bytes) throws IOException {
        ByteBuffer piece = ByteBuffer.allocate(Integer.BYTES + bytes.length)
                .putInt(length)
                .put(bytes)
                .flip();
        while (piece.hasRemaining()) {
            channel.write(piece);
        }
    }

    /** Passes on the pieces of output that come first. */
    JsonObject receive(OutputStream pieces) throws IOException {
        while (true) {
            int length = input.readInt();
            byte[] bytes = input.readNBytes(Math.min(Math.abs(length), MAX_PIECE_BYTES));
            if (length < 0) {
                return JsonObject.of(Json.parse(bytes));
            }
            pieces.write(bytes);
            pieces.flush();
        }
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
