package io.agenticsandbox.internal.runtime.bubblewrap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MountRetryTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        bwrap: Can't bind mount / on /: Unable to apply mount flags: Invalid argument | 3
        bwrap: No permissions to create new namespace                                 | 1
        """)
    void onlyAVanishedMountIsTriedAgain(String error, int expectedTries) {
        AtomicInteger tries = new AtomicInteger();
        assertThatThrownBy(() -> MountRetry.of(() -> {
                    tries.incrementAndGet();
                    throw new IOException(error);
                }))
                .hasMessage(error);
        assertThat(tries).hasValue(expectedTries);
    }
}
