package io.agenticsandbox.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ChildResultsTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 16, 200})
    void everyChildIsInTheAnswerAndTheAnswerFits(int count) {
        JsonObject noisy = new JsonObject()
                .put("sandbox", "sb_" + "0".repeat(32))
                .put("name", "n".repeat(63))
                .put("stdout", "\u0001😀".repeat(4000))
                .put("exception", Map.of("traceback", "x".repeat(9000)))
                .put("exit_code", 1);
        List<JsonObject> shown = ChildResults.fit(Collections.nCopies(count, noisy));
        assertThat(shown)
                .hasSize(count)
                .allSatisfy(child -> assertThat(child.get("exit_code")).isEqualTo(1));
        assertThat(Math.max(
                        Json.text(shown).length(),
                        ResultText.of(new JsonObject().put("children", shown)).length()))
                .isLessThan(27_000);
    }
}
