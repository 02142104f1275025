package io.agenticsandbox.internal.image;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DockerfileParserTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            FROM b                          | line 2: a second FROM
            ONBUILD RUN x                   | ONBUILD is not supported
            COPY --from=a x y               | COPY --from is not supported
            RUN --mount=type=secret,id=a x  | RUN --mount is not supported
            RUN --mount=type=ssh --mount=type=cache,target=/a x | RUN --mount is not supported
            RUN cat <<EOF                   | here-document
            RUN cat <<'EOF'                 | here-document
            ADD https://example.test/a /a   | ADD with a URL
            SHELL bash                      | SHELL lacks its arguments
            """)
    void whatABuildCannotHonourIsRefusedByName(String line, String message) {
        assertThatThrownBy(() -> DockerfileParser.parse("FROM a\n" + line, Map.of()))
                .hasMessageContaining(message);
    }

    @Test
    void shiftsQuotedArrowsAndCacheMountsAreAccepted() {
        String text =
                "arg V=1\nfrom --platform=$BUILDPLATFORM a:${V} as x\nRUN --mount=type=cache,target=/a echo $((1 <<N)) \\  \n\n# note\n 'a <<B'";
        DockerfileParser.Stage stage = DockerfileParser.parse(text, Map.of("V", "2"));
        assertThat(stage.base()).isEqualTo("a:2");
        assertThat(stage.instructions())
                .extracting(DockerfileParser.Instruction::arguments)
                .containsExactly("echo $((1 <<N))  'a <<B'");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            a="x $A" b='$A' c=\\$A           | [a=x 1 2, b=$A, c=$A]
            $A ${A}z $MISSING.              | [1 2, 1 2z, .]
            ${EMPTY:-d} ${EMPTY-d}. ${A:+s} | [d, ., s]
            ${MISSING:-${A}} ${EMPTY:+s}$   | [1 2, $]
            a\\ b "c\\d"                    | [a b, c\\d]
            """)
    void wordsAreReadAsDockerReadsThem(String text, String words) {
        DockerfileParser.Instruction instruction = new DockerfileParser.Instruction(1, "ENV", Map.of(), text);
        assertThat(new DockerfileWords(instruction, Map.of("A", "1 2", "EMPTY", "")).split())
                .hasToString(words);
    }
}
