package io.agenticsandbox.internal.gateway.bridge.nats;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WildcardsTest {
    @ParameterizedTest
    @CsvSource({
        "a,a",
        "a.b,a.b",
        "*,abc",
        "a.*,a.b",
        "*.b.*,a.b.c",
        ">,a",
        ">,a.b.c",
        "a.>,a.b",
        "a.>,a.b.c",
        "*.>,a.b",
        "a*,a*",
        ">a,>a"
    })
    void matches(String pattern, String subject) {
        assertThat(Wildcards.matches(pattern, subject)).isTrue();
    }

    @ParameterizedTest
    @CsvSource({
        "a,A",
        "a,ab",
        "ab,a",
        "a,a.b",
        "a.b,a",
        "*,a.b",
        "a.*,a",
        "a.*,a.b.c",
        "a.>,a",
        "a.>,ab.c",
        "*.>,a",
        "a*,ab",
        "*a,ba",
        ">a,b",
        "*.b,a.c"
    })
    void doesNotMatch(String pattern, String subject) {
        assertThat(Wildcards.matches(pattern, subject)).isFalse();
    }
}
