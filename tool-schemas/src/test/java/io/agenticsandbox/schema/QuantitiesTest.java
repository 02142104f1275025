package io.agenticsandbox.schema;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class QuantitiesTest {
    @ParameterizedTest
    @ValueSource(strings = {"2G", "2GiB", "2048M", "2g", " 2 GB ", "2147483648"})
    void sizesAsPeopleTypeThem(String text) {
        assertThat(Quantities.parseSize("memory", text)).isEqualTo(2L << 30);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "-1G", "1,5G", "G", "999999999999T", "1h30"})
    void nonsenseIsNeitherSizeNorDuration(String text) {
        assertThatThrownBy(() -> Quantities.parseSize("memory", text)).hasMessageStartingWith("memory must be");
        assertThatThrownBy(() -> Quantities.parseDuration("idle", text)).hasMessageStartingWith("idle must be");
    }

    @Property(seed = "1")
    void aDurationReadsBackAsItWasShown(@ForAll @LongRange(max = 999_999_999) long millis) {
        Duration duration = Duration.ofMillis(millis);
        assertThat(Quantities.parseDuration("idle", Quantities.formatDuration(duration)))
                .isEqualTo(duration);
    }
}
