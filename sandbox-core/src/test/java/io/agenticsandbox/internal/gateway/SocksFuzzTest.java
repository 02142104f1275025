package io.agenticsandbox.internal.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.internal.os.net.Destination;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.testing.FuzzTarget;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;

/** The destination is the one that the bytes name, and what follows the request stays unread. */
class SocksFuzzTest extends FuzzTarget {
    private record Client(InputStream input, OutputStream output) implements Duplex {
        @Override
        public void endOutput() throws IOException {
            output.close();
        }

        @Override
        public void close() throws IOException {
            input.close();
        }
    }

    @Override
    protected List<String> keptInputs() {
        return List.of(
                hex("05 01 00  05 01 00 01 7f000001 0050 ff"),
                hex("05 02 0002  05 01 00 03 06") + "A.test" + hex("01bb"),
                hex("05 00  05 01 00 04 00000000000000000000ffff7f000001 0016"),
                hex("05 01 00  05 02 00 01 7f000001 0050"),
                hex("05 01 00  05 01 00 01 7f00"),
                hex("05 01 00  05 01 00 04 7f000001"));
    }

    @Override
    protected void check(byte[] input) throws IOException {
        InputStream wire = new ByteArrayInputStream(input);
        Destination destination;
        try {
            destination = Socks.readRequest(new Client(wire, OutputStream.nullOutputStream()));
        } catch (ProtocolException | EOFException refused) {
            return;
        }
        ByteBuffer request = ByteBuffer.wrap(input).position(2 + Byte.toUnsignedInt(input[1]));
        assertThat(request.getShort()).isEqualTo((short) 0x0501);
        int kind = request.getShort() & 0xff;
        byte[] host = new byte[kind == 3 ? Byte.toUnsignedInt(request.get()) : kind == 1 ? 4 : 16];
        request.get(host);
        String named = kind == 3
                ? new String(host, ISO_8859_1)
                : InetAddress.getByAddress(host).getHostAddress();
        assertThat(destination).isEqualTo(Destination.of(named, request.getChar()));
        assertThat(wire.available()).isEqualTo(request.remaining());
    }
}
