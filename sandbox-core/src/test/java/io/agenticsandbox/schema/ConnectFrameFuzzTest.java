package io.agenticsandbox.schema;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.testing.FuzzTarget;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/** A frame that is accepted has the flags and the length that its bytes name, and survives being written and read again. */
class ConnectFrameFuzzTest extends FuzzTarget {
    private static final int MAX_BYTES = 4096;

    @Override
    protected List<String> keptInputs() {
        return List.of(
                "",
                hex("00 00000002") + "{}" + hex("02 00000007") + "{\"a\":1}",
                hex("01 00000002") + "{}",
                hex("80 00000002") + "{}",
                hex("00 ffffffff"),
                hex("00 7fffffff"),
                hex("00 00000003") + "{}",
                hex("00 0000"),
                hex("00 00000002") + "[]",
                hex("00 00000000"),
                hex("00 00000004") + "{}{}",
                hex("00 00000012") + "{\"a\":1e9999999999}");
    }

    @Override
    protected void check(byte[] input) throws IOException {
        InputStream wire = new ByteArrayInputStream(input);
        Optional<ConnectFrame> frame;
        try {
            frame = ConnectFrame.read(wire, MAX_BYTES);
        } catch (IOException refused) {
            return;
        }
        assertThat(frame.isEmpty()).isEqualTo(input.length == 0);
        if (frame.isPresent()) {
            int length = ByteBuffer.wrap(input).getInt(1);
            assertThat(input[0]).isEqualTo((byte) (frame.get().isLast() ? 2 : 0));
            assertThat(length).isBetween(2, MAX_BYTES).isEqualTo(input.length - 5 - wire.available());
            byte[] written = frame.get().bytes();
            assertThat(ConnectFrame.read(new ByteArrayInputStream(written), Integer.MAX_VALUE)
                            .orElseThrow()
                            .bytes())
                    .isEqualTo(written);
        }
    }
}
