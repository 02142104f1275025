package io.agenticsandbox.server.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.server.config.Option;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ConfigCommandTest {
    private static final String HERE = Path.of("").toAbsolutePath().toString();

    @ParameterizedTest
    @EnumSource
    void itAgreesWithTheExample(DesktopClient client) throws IOException {
        Invocation server = Invocation.of(
                        properties(Map.of("agenticsandbox.launcher", "/path/to/agentic-sandbox/bin/agentic-sandbox")),
                        Map.of())
                .with(ConfigCommand.stdioArguments(Map.of()));
        assertThat(Json.pretty(client.configuration(server)))
                .isEqualToIgnoringWhitespace(
                        Files.readString(Path.of("../client-examples/configs", client.label() + ".json")));
    }

    @Test
    void pathsOfTheHostBecomeAbsoluteAndNothingElseChanges() {
        String given = "--runtime=docker --workspace . --allow-apply --allow-apply-path .gitignore"
                + " --allow-read a --allow-read /b --mount data:/data:ro --config ./c.yaml";
        ConfigCommand command = new ConfigCommand();
        command.withSettings().parseArgs(("cursor " + given).split(" "));
        assertThat(ConfigCommand.stdioArguments(command.givenFlags()))
                .startsWith("stdio", "--runtime", "docker")
                .containsSequence("--workspace", HERE, "--allow-apply", "--allow-apply-path", ".gitignore")
                .containsSequence("--allow-read", HERE + "/a", "--allow-read", "/b")
                .containsSequence("--mount", HERE + "/data:/data:ro")
                .endsWith(Option.CONFIG.flag(), HERE + "/c.yaml");
    }

    @Test
    void theLauncherKeepsItsWayToJava() {
        assertThat(Invocation.of(
                        properties(Map.of("agenticsandbox.launcher", "/launcher")),
                        Map.of("JAVA_HOME", "/jdk", "API_KEY", "secret")))
                .isEqualTo(new Invocation("/launcher", List.of(), Map.of("JAVA_HOME", "/jdk")));
    }

    @Test
    void withoutTheLauncherItNamesJavaAndTheJar() {
        Invocation server = Invocation.of(
                properties(Map.of("java.home", "/jdk", "java.class.path", "my server.jar", "os.name", "Linux")),
                Map.of());
        assertThat(server.program()).isEqualTo("/jdk/bin/java");
        assertThat(server.arguments()).endsWith("-cp", HERE + "/my server.jar", Main.class.getName());
        assertThat(server.environment()).containsEntry("LC_ALL", "C.UTF-8");
    }

    @Test
    void anUnknownClientGetsASuggestion() {
        assertThatThrownBy(() -> DesktopClient.named("cursr")).hasMessageMatching(".*Did you mean .?cursor.*");
    }

    private static Properties properties(Map<String, String> values) {
        Properties properties = new Properties();
        values.forEach(properties::setProperty);
        return properties;
    }
}
