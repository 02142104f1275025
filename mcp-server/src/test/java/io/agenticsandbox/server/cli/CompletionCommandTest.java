package io.agenticsandbox.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CompletionCommandTest {
    private static final String PRESS_TAB = """
            source "$1"
            COMP_LINE="agentic-sandbox $2"
            read -ra COMP_WORDS <<<"$COMP_LINE"
            COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _complete_agentic-sandbox
            echo "${COMPREPLY[@]}"
            """;

    @ParameterizedTest
    @CsvSource({"doc, doctor", "stdio --runt, --runtime", "image bu, build", "completion z, zsh"})
    void bashCompletes(String typed, String completed, @TempDir Path folder) throws IOException {
        Path script = Files.writeString(folder.resolve("completion"), scriptFor("bash"));
        Process bash = new ProcessBuilder("bash", "-c", PRESS_TAB, "bash", script.toString(), typed).start();
        assertThat(new String(bash.getInputStream().readAllBytes(), UTF_8).strip())
                .isEqualTo(completed);
    }

    @Test
    void zshGetsTheEmulationOfBash() {
        assertThat(scriptFor("zsh")).contains("bashcompinit", "--allow-host");
    }

    @Test
    void onlyZshGetsAStandInForCompopt() {
        assertThat(scriptFor("zsh")).contains("\nfunction compopt {");
        assertThat(scriptFor("bash")).doesNotContain("function compopt");
    }

    private static String scriptFor(String shell) {
        StringWriter script = new StringWriter();
        assertThat(Main.commandLine("completion")
                        .setOut(new PrintWriter(script))
                        .execute("completion", shell))
                .isZero();
        return script.toString();
    }
}
