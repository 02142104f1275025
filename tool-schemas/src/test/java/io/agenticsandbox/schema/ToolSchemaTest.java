package io.agenticsandbox.schema;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ToolSchemaTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            run_code|{"code":" x ","timeout":"15","ephemeral":"false","language":"Python3","sandbox":""}|{"code":" x ","timeout":15.0,"ephemeral":false,"language":"python"}
            run_code|"{\\"code\\":\\"\\"}"|{"code":""}
            exec|{"command":"[ -f x ]","env":"{\\"A\\":1}","cwd":null}|{"command":"[ -f x ]","env":{"A":"1"}}
            exec|{"command":"[\\"ls\\",\\"-l\\"]"}|{"command":["ls","-l"]}
            read_file|{"path":"a","offset":2.0}|{"path":"a","offset":2}
            """)
    void slipsWithOneReadingAreAccepted(String tool, String given, String decoded) throws IOException {
        assertThat(ToolSchema.load(tool).decode(Json.parse(given))).hasToString(decoded);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            run_code|{}|needs the argument code
            run_code|{"code":"1","timeot":1}|Did you mean timeout?
            run_code|{"code":"1","timeout":"NaN"}|timeout must be a number
            run_code|{"code":"1","timeout":0}|timeout must be more than 0
            changes|{"action":"merge"}|action must be one of
            run_code|{"code":["1"]}|code must be a string
            exec|{"command":[]}|command must be a list that is not empty
            exec|{"command":["a",null]}|command[1]
            exec|{"command":"a\\u0000b"}|NUL
            read_file|{"path":"a","offset":1.5}|offset must be a whole number
            write_file|{"path":"a","content":"","mode":"rwx"}|mode must be three octal digits
            """)
    void allElseIsRefusedByName(String tool, String given, String reason) {
        assertThatThrownBy(() -> ToolSchema.load(tool).decode(Json.parse(given)))
                .isInstanceOf(InvalidValueException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void clientsGetNoPrivateKeys() {
        assertThat(ToolSchema.load("run_code").listing().toString())
                .contains("inputSchema")
                .doesNotContain("\"x-");
    }
}
