package io.agenticsandbox.examples;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClientConfigsIT {
    @ParameterizedTest(name = "{0}")
    @CsvSource({"claude-code, mcpServers", "claude-desktop, mcpServers", "cursor, mcpServers", "vscode, servers"})
    void startsAServerThatRunsCode(String name, String section, @TempDir Path state) throws Exception {
        Prerequisites.bubblewrap();
        JsonNode entry = SdkClient.JSON
                .readTree(Checkout.EXAMPLES.resolve("configs/" + name + ".json").toFile())
                .required(section)
                .required("sandbox");
        List<String> command = asADesktopApplicationWould();
        command.add(entry.required("command").asText().replace("/path/to/agentic-sandbox", Checkout.ROOT.toString()));
        entry.required("args").forEach(argument -> command.add(argument.asText()));
        command.addAll(Checkout.serverFlags(state));

        try (SdkClient client = new LegacyJavaClient(Transport.STDIO, command)) {
            JsonNode reply =
                    client.start("run_code", Map.of("code", "6 * 7")).reply().get(2, MINUTES);

            assertThat(reply.at("/structuredContent/result").asText())
                    .as("%s", reply)
                    .isEqualTo("42");
        }
    }

    /** Starts a command outside the checkout, and without JAVA_HOME or the rest of a shell's variables. */
    private static List<String> asADesktopApplicationWould() {
        List<String> prefix = new ArrayList<>(List.of("env", "--chdir=/", "--ignore-environment"));
        for (String name : List.of("HOME", "PATH", "XDG_CACHE_HOME")) {
            if (System.getenv(name) != null) {
                prefix.add(name + "=" + System.getenv(name));
            }
        }
        return prefix;
    }
}
