package io.agenticsandbox.internal.storage.workspace;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GuestTreeTest {
    @ParameterizedTest
    @CsvSource({
        "'', ..",
        "'', .",
        "'', ''",
        "'', /etc/passwd",
        "'', a/../../b",
        "'', a\\u0000b",
        ".., a",
        "/etc, passwd"
    })
    void aHostileAgentCannotNameAPathOutside(String folder, String name) {
        String line = "{\"kind\":\"file\",\"folder\":\"" + folder + "\",\"name\":\"" + name + "\"}";
        assertThatThrownBy(() -> GuestTree.entry(line, Set.of(""))).hasMessageContaining("no path to compare");
    }
}
