package io.agenticsandbox.internal.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;

/** SOCKS5 (RFC 1928): CONNECT, with no authentication. */
final class Socks {
    static final int VERSION = 5;

    private Socks() {}

    static Destination readRequest(Duplex client) throws IOException {
        DataInputStream input = new DataInputStream(client.input());
        input.skipNBytes(1);
        input.skipNBytes(input.readUnsignedByte());
        client.output().write(new byte[] {VERSION, 0});
        if (input.readUnsignedByte() != VERSION || input.readUnsignedByte() != 1) {
            reply(client, 7);
            throw new ProtocolException("only CONNECT is supported");
        }
        input.skipNBytes(1);
        String host = switch (input.readUnsignedByte()) {
            case 1 -> readAddress(input, 4);
            case 3 -> new String(input.readNBytes(input.readUnsignedByte()), ISO_8859_1);
            case 4 -> readAddress(input, 16);
            default -> throw new ProtocolException("the address is of no known kind");
        };
        return Destination.of(host, input.readUnsignedShort());
    }

    /** Sends the SOCKS reply that corresponds to an HTTP status. */
    static void answer(Duplex client, int status) throws IOException {
        reply(client, status == 200 ? 0 : status == 403 ? 2 : 4);
    }

    private static String readAddress(DataInputStream input, int length) throws IOException {
        byte[] address = new byte[length];
        input.readFully(address);
        return InetAddress.getByAddress(address).getHostAddress();
    }

    private static void reply(Duplex client, int code) throws IOException {
        client.output().write(new byte[] {VERSION, (byte) code, 0, 1, 0, 0, 0, 0, 0, 0});
    }
}
