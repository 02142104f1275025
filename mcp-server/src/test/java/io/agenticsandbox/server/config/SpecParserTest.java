package io.agenticsandbox.server.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.schema.InvalidValueException;
import java.io.IOException;
import java.nio.charset.Charset;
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

class SpecParserTest {
    private static final String CLEAN = """
        apiVersion: v1
        kind: AgentSandbox
        metadata: {name: box, labels: {team: a}}
        spec:
          runtime: {type: docker}
          resources: {memory: 2G}
          network: {egress: {allowedHosts: [github.com]}}
          lifecycle: {idleTimeout: 1h, onExit: preserve}
        """;

    @Test
    void aCleanSpecSaysWhatItMeans() {
        assertThat(read(CLEAN))
                .usingRecursiveComparison()
                .isEqualTo(SandboxOptions.defaults()
                        .withName("box")
                        .withLabels(Map.of("team", "a"))
                        .withRuntime(RuntimeKind.DOCKER)
                        .withMemoryBytes(2L << 30)
                        .withAllowedHosts(List.of("github.com"))
                        .withIdleTimeout(Duration.ofHours(1))
                        .withPreserve(true));
    }

    @ParameterizedTest
    @CsvSource({
        "2G,2GiB",
        "2G,2048M",
        "2G,2g",
        "1h,3600",
        "docker,Docker",
        "idleTimeout,idle_timeout",
        "allowedHosts,allowed_hosts",
        "preserve,Preserve",
        "apiVersion,api_version",
        "[github.com],github.com"
    })
    void asPeopleTypeItItMeansTheSame(String clean, String typed) {
        String text = "\uFEFF# A note\r\n" + CLEAN.replace(clean, typed).replace("\n", "  # another\r\n");
        assertThat(read(text)).usingRecursiveComparison().isEqualTo(read(CLEAN));
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "resources: {memroy: 2G}|Did you mean memory?",
                "runtime: {type: dokcer}|Did you mean docker?",
                "resources: {memory: 512}|counts bytes",
                "resources: {vcpu: 1.5}|whole number",
                "lifecycle: {timeout: 1h30}|a duration",
                "lifecycle: {idleTimeout: 1, idle_timeout: 2}|set twice",
                "env: {A: 1, A: 2}|set twice",
                "capabilities: [spawn_childs]|Did you mean spawn_children?",
                "network: {egress: {allowedHosts: [\"@pyton\"]}}|Did you mean @python?",
                "network: {egress: {allowedHosts: [\"https://a.test\"]}}|A host",
                "network: {egress: {allowInternet: maybe}}|true, false",
                "storage: {volumes: [{name: a}]}|needs the key path",
                "integrations: [{type: git, bucket: b}]|no setting \"bucket\"",
                "env: {A: &a x, B: *a}|aliases"
            })
    void aMistakeIsRefusedWithItsLineAndAdvice(String line, String advice) {
        assertThatThrownBy(() -> read("name: box\nspec:\n  " + line))
                .isInstanceOf(InvalidValueException.class)
                .hasMessageContaining("line 3")
                .hasMessageContaining(advice);
    }

    @Test
    void sizeAndNestingAreBounded() {
        assertThatThrownBy(() -> read("#".repeat(2 << 20))).hasMessageContaining("1 MiB");
        assertThatThrownBy(() -> read("spec: " + "[".repeat(100_000))).hasMessageContaining("20 levels");
    }

    @Test
    void valuesStayAsTyped() {
        assertThat(read("spec: {env: {A: 010, B: no, C: 1.10, a: \"\"}}").env())
                .isEqualTo(Map.of("A", "010", "B", "no", "C", "1.10", "a", ""));
        assertThat(read("{\"spec\": {\"env\": {\"A\": \"\\/\\ud83d\\ude00\u007f\\t\"}}}")
                        .env())
                .isEqualTo(Map.of("A", "/😀\u007f\t"));
    }

    @ParameterizedTest
    @CsvSource({"'spec: {env: {A: café}}'", "'{\"spec\": {\"env\": {\"A\": \"café\"}}}'", "'# café'"})
    void bytesThatAreNotUtf8AreRefused(String text) {
        assertThatThrownBy(() -> SpecParser.ofRequest("spec.yaml", text.getBytes(ISO_8859_1)))
                .isInstanceOf(InvalidValueException.class)
                .hasMessage("spec.yaml is not valid UTF-8. Save it as UTF-8.");
    }

    @ParameterizedTest
    @CsvSource({"UTF-8", "UTF-16LE", "UTF-16BE"})
    void aByteOrderMarkIsHonoured(Charset charset) {
        byte[] spec = "\uFEFFspec: {env: {A: café}}".getBytes(charset);

        assertThat(SpecParser.ofRequest("spec.yaml", spec).env()).isEqualTo(Map.of("A", "café"));
    }

    private static SandboxOptions read(String text) {
        return SpecParser.ofRequest("spec.yaml", text.getBytes(UTF_8));
    }

    @Test
    void aProfileWithAnUnknownCapabilityIsRefusedWithoutAServer(@TempDir Path folder) throws IOException {
        Path config =
                Files.writeString(folder.resolve("config.yaml"), "profiles:\n  writer: {capabilities: [write_file]}\n");

        assertThatThrownBy(() -> Profiles.read(new Values(Map.of(Option.CONFIG, List.of(config.toString())), Map.of())))
                .hasMessageContaining("write_file");
    }

    @ParameterizedTest
    @ValueSource(strings = {"[]", "null"})
    void writableFoldersWithoutEntriesGrantsNone(String value) {
        byte[] body = ("{\"spec\": {\"storage\": {\"writableFolders\": " + value + "}}}").getBytes(UTF_8);

        assertThat(SpecParser.ofRequest("body", body).writableFolders()).contains(List.of());
    }

    @Test
    void aWholeDocumentMayBeTheSpecOfARequest() {
        String body =
                "{labels: {a: outer}, spec: {apiVersion: v1, kind: AgentSandbox, metadata: {name: n, labels: {a: inner, b: c}}, spec: {capabilities: []}}}";

        SandboxOptions options = SpecParser.ofRequest("body", ("---\n" + body).getBytes(UTF_8));

        assertThat(options.name()).contains("n");
        assertThat(options.labels()).isEqualTo(Map.of("a", "outer", "b", "c"));
        assertThat(options.capabilities()).contains(List.of());
    }
}
