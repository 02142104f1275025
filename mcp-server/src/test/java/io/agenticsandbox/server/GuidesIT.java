package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.ToolClient;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Runtimes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the guides as they are written: sh blocks in a shell, and json blocks as tool calls. Each text block must be in the output. */
class GuidesIT {
    private static final Pattern BLOCK = Pattern.compile("(?s)(-->\n)?```(sh|json|text)\n(.*?)```");

    @TempDir
    Path state;

    @TempDir
    Path folder;

    @TempDir
    Path programs;

    private final Map<String, String> environment = new HashMap<>();

    /** An MCP client passes few variables on, so the test's settings are in a wrapper. */
    @BeforeEach
    void putTheLauncherOnPath() throws Exception {
        Runtimes.require("bubblewrap");
        environment.putAll(Map.of(
                "AGENTIC_SANDBOX_STATE_DIR",
                state.toString(),
                "AGENTIC_SANDBOX_RUNTIME",
                "bubblewrap",
                "AGENTIC_SANDBOX_PORT",
                "0",
                "JAVA_HOME",
                System.getProperty("java.home")));
        String variables =
                environment.entrySet().stream().map(one -> "'" + one + "' ").collect(Collectors.joining());
        Files.writeString(
                        programs.resolve("agentic-sandbox"),
                        "#!/bin/sh\nexec env " + variables + "'" + Command.LAUNCHER + "' \"$@\"\n")
                .toFile()
                .setExecutable(true);
        environment.putAll(Map.of(
                "PATH",
                programs + ":" + System.getenv("PATH"),
                "no_proxy",
                "127.0.0.1",
                "LANGSMITH_TRACING_V2",
                "false"));
    }

    @Test
    void aCodingAgent() throws Exception {
        shell("""
        git init -q; git config user.name Test; git config user.email test@example.com
        printf 'def add(a, b):\\n    return a - b\\n' > calc.py
        printf 'import calc, unittest\\nclass T(unittest.TestCase):\\n    def test(self): assert calc.add(1, 2) == 3\\n' > test_calc.py
        touch -d '1 hour ago' calc.py; git add .; git commit -qm Start""");

        follow("coding-agent.md");

        assertThat(folder.resolve("calc.py")).content().contains("a + b");
    }

    @Test
    void dataAnalysis() throws Exception {
        environment.put("PATH", Runtimes.install("langgraph") + "/bin:" + environment.get("PATH"));
        environment.put(
                "PYTHONPATH", Path.of("src/test/guides").toAbsolutePath().toString());
        environment.put("PYTHONDONTWRITEBYTECODE", "1");

        follow("data-analysis.md");

        assertThat(folder.resolve("results/sales.png")).binaryContent().startsWith(0x89, 'P', 'N', 'G');
    }

    @Test
    void aTeamService() throws Exception {
        follow("team-service.md");

        assertThat(state.resolve("audit.log")).content().contains("admin.stop");
    }

    private void follow(String guide) throws Exception {
        Map<String, List<String>> steps =
                new HashMap<>(Map.of("sh", new ArrayList<>(), "json", new ArrayList<>(), "text", new ArrayList<>()));
        StringBuilder output = new StringBuilder();
        for (MatchResult block : BLOCK.matcher(Files.readString(Path.of("../docs/guides", guide)))
                .results()
                .filter(one -> one.group(1) == null)
                .toList()) {
            if (block.group(2).equals("sh") && !steps.get("json").isEmpty()) {
                output.append(run(steps.get("sh"), steps.get("json")));
            }
            steps.get(block.group(2)).addAll(block.group(3).lines().toList());
        }
        output.append(run(steps.get("sh"), steps.get("json")));
        assertThat(output).contains(steps.get("text"));
    }

    /** Runs the lines of shell and then the calls, and empties both lists. */
    private String run(List<String> script, List<String> calls) throws Exception {
        StringBuilder output = new StringBuilder(shell(String.join("\n", script)));
        if (!calls.isEmpty()) {
            JsonObject server = JsonObject.of(Json.parse(Files.readString(folder.resolve(".mcp.json"))))
                    .object("mcpServers")
                    .object("sandbox");
            try (ToolClient client = new ToolClient(
                    Stream.concat(Stream.of(server.text("command")), server.strings("args").stream())
                            .toList(),
                    environment)) {
                for (String line : calls) {
                    JsonObject call = JsonObject.of(Json.parse(line));
                    output.append(client.text(
                            call.text("tool"), call.object("arguments").asMap()));
                }
            }
        }
        script.clear();
        calls.clear();
        return output.toString();
    }

    private String shell(String script) throws Exception {
        ProcessBuilder builder = new ProcessBuilder(
                        "bash", "-ec", "trap 'kill $(jobs -p) 2> /dev/null || true; wait' EXIT\n" + script)
                .directory(folder.toFile());
        builder.environment().putAll(environment);
        Command.Outcome outcome = Command.run(builder, "");
        assertThat(outcome.exitCode()).as(outcome.toString()).isZero();
        return outcome.stdout();
    }
}
