package io.agenticsandbox.internal.agent.channel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.Pipe;
import java.time.Duration;
import java.util.HexFormat;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The test plays the agent, and misbehaves. */
class ChannelTest {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private OutputStream toHost;
    private DataInputStream fromHost;
    private Channel channel;

    @BeforeEach
    void connect() throws Exception {
        Pipe up = Pipe.open();
        Pipe down = Pipe.open();
        toHost = Channels.newOutputStream(up.sink());
        fromHost = new DataInputStream(Channels.newInputStream(down.source()));
        new Frame(0, Frame.Type.HELLO, Frame.EMPTY).write(toHost);
        Connection connection = new Connection(
                Channels.newInputStream(up.source()), Channels.newOutputStream(down.sink()), down.sink());
        channel = Channel.open(connection, Frame.EMPTY, PATIENCE);
    }

    @AfterEach
    void close() throws IOException {
        channel.close();
        toHost.close();
    }

    @ParameterizedTest
    @CsvSource({
        "7fffffff 00000001 03, bytes",
        "ffffffff 00000001 03, bytes",
        "00000000 00000001 63, unknown type",
        "00000000 00000009 03, nobody asked",
        "00000000 00000001 07, stray",
        "00000004 00000001 06 7fffffff, window"
    })
    void aBrokenFrameEndsTheChannel(String hex, String reason) throws Exception {
        Exchange exchange = channel.begin(Frame.EMPTY, false);
        toHost.write(HexFormat.of().parseHex(hex.replace(" ", "")));
        assertThatThrownBy(() -> next(exchange))
                .isInstanceOf(ChannelClosedException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void dataBeyondTheWindowEndsTheChannel() throws Exception {
        Exchange exchange = channel.begin(Frame.EMPTY, false);
        new Frame(1, Frame.Type.DATA, new byte[Frame.WINDOW]).write(toHost);
        fromHost.readAllBytes();
        assertThat(next(exchange).type()).isEqualTo(Frame.Type.DATA);
        assertThatThrownBy(() -> next(exchange)).hasMessageContaining("window");
    }

    @Test
    void theEndOfTheStreamIsNoAnswer() throws Exception {
        Exchange exchange = channel.begin(Frame.EMPTY, false);
        toHost.close();
        assertThatThrownBy(() -> next(exchange)).hasMessageContaining("machine ended");
    }

    @Test
    void aCancelWaitsBehindOneWindowOfAnUploadAtMost() throws Exception {
        Exchange upload = channel.begin(Frame.EMPTY, true);
        assertThat(upload.write(new byte[8 * Frame.WINDOW], 0, 8 * Frame.WINDOW, Duration.ZERO))
                .isFalse();
        upload.cancel();
        int before = 0;
        for (Frame frame = Frame.read(fromHost); frame.type() != Frame.Type.CANCEL; frame = Frame.read(fromHost)) {
            before += frame.payload().length;
        }
        assertThat(before).isBetween(Frame.WINDOW / 2, Frame.WINDOW);
    }

    @Test
    void anAgentThatSendsButNeverReadsCannotFillTheHeapWithCredits() throws Exception {
        Exchange exchange = channel.begin(Frame.EMPTY, false, Frame.COST);
        Frame data = new Frame(1, Frame.Type.DATA, Frame.EMPTY);
        // Handed over directly, since a round trip for each would take long.
        for (int sent = 0; sent < 250_000; sent++) {
            exchange.receive(data);
            next(exchange);
        }
        data.write(toHost);
        assertThatThrownBy(() -> next(exchange)).hasMessageContaining("stopped reading");
    }

    private static Frame next(Exchange exchange) throws Exception {
        return exchange.next(System.nanoTime() + PATIENCE.toNanos()).orElseThrow();
    }
}
