package io.agenticsandbox.server.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.FileAccess;
import io.agenticsandbox.Network;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.ToolSchema;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ToolboxTest {
    private static final Settings WORDIEST = Settings.defaults()
            .withFiles(FileAccess.defaults()
                    .withWorkspace(Path.of("/project"))
                    .withAllowApply(true)
                    .withReadable(Collections.nCopies(50, Path.of("/home/ada/Documents")))
                    .withMounts(Map.of("/data", Path.of("/data"))));

    @Test
    void theListsLeaveTheModelItsContext() {
        assertThat(listed(false)).hasSizeLessThan(16_000);
        assertThat(listed(true)).hasSizeLessThan(8000).doesNotContain("\"background\"", "edit_file");
    }

    @Test
    void toolsThatRunCodeSayWhatItCanDo() {
        Settings online = Settings.defaults().withNetwork(Network.defaults().withAllowedHosts(List.of("example.test")));
        String[] runCode = {"run_code", "exec", "process", "spawn_child"};
        assertThat(hinting("destructiveHint", Settings.defaults())).contains(runCode);
        assertThat(hinting("openWorldHint", Settings.defaults())).isEmpty();
        assertThat(hinting("openWorldHint", online)).containsExactlyInAnyOrder(runCode);
    }

    @Test
    void aTimeoutOfZeroIsRefusedWithoutTheKeywordThatGeminiRefuses() {
        assertThat(listed(false)).doesNotContain("exclusiveMinimum");
        assertThatThrownBy(() -> ToolSchema.load("exec").decode(Map.of("command", "true", "timeout", 0)))
                .hasMessageContaining("timeout");
    }

    private static List<String> hinting(String hint, Settings settings) {
        return new Toolbox(settings, false)
                .schemas().stream()
                        .filter(schema -> schema.listing().object("annotations").flag(hint))
                        .map(ToolSchema::name)
                        .toList();
    }

    private static String listed(boolean coreOnly) {
        // With the spaces that some clients put after colons and commas.
        return Json.text(new Toolbox(WORDIEST, coreOnly)
                        .schemas().stream().map(ToolSchema::listing).toList())
                .replaceAll("([\"}\\]][:,])", "$1 ");
    }
}
