package io.agenticsandbox.server.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigurationTest {
    @TempDir
    Path folder;

    @Test
    void theCommandLineAndTheLibraryAgreeOnDefaults() {
        assertThat(Configuration.of(new Values(Map.of(), Map.of()), false).settings())
                .usingRecursiveComparison()
                .isEqualTo(Settings.defaults());
    }

    @Test
    void onlyASharedServersSandboxesExpire() {
        Settings shared = Configuration.of(new Values(Map.of(), Map.of()), true).settings();
        assertThat(shared.idleTimeout()).contains(Duration.ofHours(1));
        assertThat(shared.retain()).contains(Duration.ofDays(7));
    }

    @Test
    void flagsBeatVariablesWhichBeatTheFile() throws IOException {
        Path file = Files.writeString(folder.resolve("a.yaml"), "pool: 3\nvcpu: 1\nmaxSandboxes: 3\n");
        Values values = new Values(
                Map.of(Option.POOL, List.of("5"), Option.CONFIG, List.of(file.toString())),
                Map.of("AGENTIC_SANDBOX_POOL", "4", "AGENTIC_SANDBOX_MAX_SANDBOXES", "4"));
        Settings settings = Configuration.of(values, false).settings();
        assertThat(List.of(settings.pool(), settings.maxSandboxes(), settings.vcpu()))
                .containsExactly(5, 4, 1);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "\uFEFF# note\r\nruntime: Docker\r\nmemory: 2GiB\r\nidle_timeout: 3600\r\n",
                "{\n\t\"runtime\": \"docker\", \"memory\": \"2048M\", \"idleTimeout\": \"1h\"}"
            })
    void filesAsPeopleTypeThemMeanTheSame(String text) throws IOException {
        Settings settings = read(text);
        assertThat(settings.runtime()).contains(RuntimeKind.DOCKER);
        assertThat(settings.memoryBytes()).isEqualTo(2L << 30);
        assertThat(settings.idleTimeout()).contains(Duration.ofHours(1));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "memroy: 1G|Did you mean memory?",
                "pool: 2|set twice",
                "memory: 512|at least 64M",
                "runtime: dokcer|Did you mean docker?",
                "vcpu: [1]|plain value"
            })
    void aBadSettingIsRefusedWithItsLine(String line, String reason) {
        assertThatThrownBy(() -> read("pool: 1\n" + line))
                .hasMessageContaining("line 2")
                .hasMessageContaining(reason);
    }

    @Test
    void aMisspeltVariableIsRefused() {
        assertThatThrownBy(() -> new Values(Map.of(), Map.of("AGENTIC_SANDBOX_MEMROY", "1G")))
                .hasMessageContaining("AGENTIC_SANDBOX_MEMORY");
    }

    private Settings read(String text) throws IOException {
        Path file = Files.writeString(folder.resolve("config"), text);
        return Configuration.of(new Values(Map.of(Option.CONFIG, List.of(file.toString())), Map.of()), false)
                .settings();
    }
}
