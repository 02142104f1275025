package io.agenticsandbox.internal.agent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class ClipTest {
    @Property(seed = "1", tries = 300)
    void textsFitTheirBudgetAsJson(
            @ForAll @Size(min = 1, max = 5) List<String> texts, @ForAll @IntRange(min = 400, max = 2000) int budget) {
        List<String> shown =
                Clip.fit(texts.stream().map(text -> Clip.of(text.repeat(20))).toList(), budget);
        assertThat(shown.stream().mapToInt(text -> Json.text(text).length() - 2).sum())
                .isLessThanOrEqualTo(budget);
    }

    @Property(seed = "1", tries = 100)
    void aCutSplitsNoCharacter(@ForAll @IntRange(min = 100, max = 200) int budget) {
        String shown = Clip.of("😀".repeat(200)).within(budget);
        assertThat(new String(shown.getBytes(UTF_8), UTF_8))
                .isEqualTo(shown)
                .startsWith("😀")
                .endsWith("😀");
    }

    @Test
    void aShortTextStaysWholeBesideALongOne() {
        assertThat(Clip.fit(List.of(Clip.of("x".repeat(9000)), Clip.of("the error")), 500)
                        .get(1))
                .isEqualTo("the error");
    }
}
