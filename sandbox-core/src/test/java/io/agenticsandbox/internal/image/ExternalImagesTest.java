package io.agenticsandbox.internal.image;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExternalImagesTest {
    @ParameterizedTest
    @CsvSource(textBlock = """
            python:*,         python:3.12,                 true
            python:*,         docker://python:3.12,        true
            python:*,         python:5000/other,           false
            python:*,         evil.test/python:3,          false
            a.test/acme/*,    a.test/acme/x/y,             false
            a.test/acme/**,   a.test/acme/x/y:1,           true
            a.test/acme/**,   a.test/acme/../other,        false
            a.test/acme/**,   aXtest/acme/x,               false
            docker://node:*,  docker-daemon:node:22,       false
            """)
    void aPatternAllowsOnlyWhatItNames(String pattern, String name, boolean isAllowed) {
        assertThat(ExternalImages.matches(pattern, name)).isEqualTo(isAllowed);
    }
}
