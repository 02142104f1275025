package io.agenticsandbox.internal.gateway;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.testing.FuzzTarget;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/** The stream is left as it was, and the name does not depend on how the greeting is cut into records. */
class ClientHelloFuzzTest extends FuzzTarget {
    private static final String BEFORE_EXTENSIONS = hex("0303" + "00".repeat(32) + "00 0002 1301 01 00");

    @Override
    protected List<String> keptInputs() {
        return List.of(
                greeting(""),
                greeting(sized(serverName("a.test"))),
                greeting(sized(hex("002b 0003 020304") + serverName("b.test"))),
                greeting(sized(serverName("a.test") + serverName("b.test"))),
                hex("16 0301 0004 01ffffff"),
                "a.test");
    }

    @Override
    protected void check(byte[] input) throws IOException {
        String text = new String(input, ISO_8859_1);
        // The input as a name, in a greeting that is sound.
        assertThat(nameIn(greeting(sized(serverName(text))))).contains(text);
        Optional<String> name;
        try {
            name = nameIn(text);
        } catch (ProtocolException | EOFException refused) {
            return;
        }
        int firstLength = ByteBuffer.wrap(input).getChar(3);
        StringBuilder recut = new StringBuilder();
        text.substring(5, 5 + firstLength).chars().forEach(value -> recut.append(record(Character.toString(value))));
        assertThat(nameIn(recut + text.substring(5 + firstLength))).isEqualTo(name);
    }

    private static Optional<String> nameIn(String greeting) throws IOException {
        byte[] bytes = greeting.getBytes(ISO_8859_1);
        InputStream wire = new BufferedInputStream(new ByteArrayInputStream(bytes), 16);
        Optional<String> name = ClientHello.serverName(wire);
        assertThat(wire.readAllBytes()).isEqualTo(bytes);
        return name;
    }

    private static String greeting(String extensions) {
        return record(hex("01 00") + sized(BEFORE_EXTENSIONS + extensions));
    }

    private static String record(String content) {
        return hex("16 0301") + sized(content);
    }

    private static String serverName(String name) {
        return hex("0000") + sized(sized(hex("00") + sized(name)));
    }

    private static String sized(String content) {
        return hex(HexFormat.of().toHexDigits((short) content.length())) + content;
    }
}
