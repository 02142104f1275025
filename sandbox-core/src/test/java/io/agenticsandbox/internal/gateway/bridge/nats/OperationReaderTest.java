package io.agenticsandbox.internal.gateway.bridge.nats;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class OperationReaderTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "pub \t a.b   002 ~hi~ | PUB a.b 2~hi~",
                "PUB a reply 0~~ | PUB a reply 0~~",
                "PUB a 9~~SUB > 1~ | PUB a 9~~SUB > 1~",
                "PUB \u00c3\u00a0.\u0085 1~\u00ff~ | PUB \u00c3\u00a0.\u0085 1~\u00ff~",
                "HPUB a  r 12 14~NATS/1.0~~hi~ | HPUB a r 12 14~NATS/1.0~~hi~",
                "HPUB a 0 2~hi~ | PUB a 2~hi~",
                "MSG a 7 2~hi~ | MSG a 7 2~hi~",
                "HMSG a 7 r 12 12~NATS/1.0~~~ | HMSG a 7 r 12 12~NATS/1.0~~~",
                "SUB a.*  1~ | SUB a.* 1~",
                "Sub a workers 1~ | SUB a workers 1~",
                "UNSUB 1 ~ | UNSUB 1~",
                "UNSUB 1 5~ | UNSUB 1 5~",
                "CONNECT { \"echo\": false } ~ | CONNECT {\"echo\":false}~",
                "-ERR 'Stale Connection'~ | -ERR 'Stale Connection'~",
                "ping~ | PING~",
                "+OK~ | +OK~"
            })
    void anOperationIsWrittenAnewInOneSpelling(String read, String written) throws IOException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        OperationReader reader = readerOf(read + "PONG~");

        new OperationWriter(output).write(reader.read());

        assertThat(output.toString(ISO_8859_1).replace("\r\n", "~")).isEqualTo(written);
        assertThat(reader.read()).isEqualTo(Operation.Signal.PONG);
    }

    @Test
    void optionalWordsLandInTheirFields() throws IOException {
        OperationReader reader = readerOf("SUB a q 1~HMSG a 7 r 12 14~NATS/1.0~~hi~");

        assertThat(reader.read()).isEqualTo(new Operation.Subscribe("a", "q", "1"));
        assertThat(reader.read()).isInstanceOfSatisfying(Operation.Deliver.class, message -> {
            assertThat(List.of(message.subject(), message.subscription(), message.replyTo()))
                    .containsExactly("a", "7", "r");
            assertThat(message.content().payload()).asString(UTF_8).isEqualTo("hi");
        });
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "PUB a~",
                "PUB a b c 1~x~",
                "PUB a -1~",
                "PUB a +1~x~",
                "PUB a 0x1~x~",
                "PUB a 18446744073709551617~x~",
                "PUB a 1~xy~",
                "PUB a 1~x\n~",
                "PUB a\rb 1~x~",
                "PUB a\nb 1~x~",
                "PUB a\0b 1~x~",
                "PUB a\13b 1~x~",
                "HPUB a 3 2~hi~",
                "HPUB a 2~hi~",
                "SUB a~",
                "SUB a b c d~",
                "UNSUB~",
                "UNSUB 1 x~",
                "PING\n",
                "PING 1~",
                "CONNECT~",
                "CONNECT []~",
                "CONNECT {} {}~",
                "CONNECT {~"
            })
    void aMalformedOperationIsRefused(String text) {
        assertThatThrownBy(readerOf(text)::read).isInstanceOf(Violation.class).hasMessageStartingWith("Parser Error");
    }

    @ParameterizedTest
    @ValueSource(strings = {"~", " PING~", "RS+ $G a~", "GET / HTTP/1.1~"})
    void otherProtocolsAreRefused(String text) {
        assertThatThrownBy(readerOf(text)::read).hasMessageStartingWith("Unknown Protocol Operation");
    }

    @Test
    void limitsHoldBeforeTheRestArrives() throws IOException {
        assertThat(readerOf("PUB a 16~" + "x".repeat(16) + "~").read()).isInstanceOf(Operation.Publish.class);
        assertThat(readerOf("UNSUB " + "x".repeat(58) + "~").read()).isInstanceOf(Operation.Unsubscribe.class);
        assertThatThrownBy(readerOf("PUB a 17~")::read).hasMessageStartingWith("Maximum Payload Violation");
        assertThatThrownBy(readerOf("PUB a 4294967297~")::read).hasMessageStartingWith("Maximum Payload Violation");
        assertThatThrownBy(readerOf("UNSUB " + "x".repeat(59))::read)
                .hasMessageStartingWith("Maximum Control Line Exceeded");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "PUB a 2", "PUB a 2~h", "PUB a 2~hi"})
    void halfAnOperationIsNone(String text) {
        assertThatThrownBy(readerOf(text)::read).isInstanceOf(EOFException.class);
    }

    /** A tilde stands for CR LF. */
    private static OperationReader readerOf(String text) {
        return new OperationReader(
                new ByteArrayInputStream(text.replace("~", "\r\n").getBytes(ISO_8859_1)), 64, 16);
    }
}
