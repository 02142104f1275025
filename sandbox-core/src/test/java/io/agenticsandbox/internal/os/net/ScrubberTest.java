package io.agenticsandbox.internal.os.net;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class ScrubberTest {
    @Property(seed = "1")
    void aSecretIsMaskedHoweverItArrives(@ForAll @IntRange(min = 1, max = 30) int piece) throws IOException {
        InputStream pieces = new FilterInputStream(new ByteArrayInputStream("aab aabaac secret aaba".getBytes(UTF_8))) {
            @Override
            public int read(byte[] buffer, int offset, int length) throws IOException {
                return super.read(buffer, offset, Math.min(length, piece));
            }
        };
        ByteArrayOutputStream scrubbed = new ByteArrayOutputStream();
        new Scrubber(List.of("abaac", "secret")).copy(pieces, scrubbed);
        assertThat(scrubbed.toString(UTF_8)).isEqualTo("aab a***** ****** aaba");
    }
}
