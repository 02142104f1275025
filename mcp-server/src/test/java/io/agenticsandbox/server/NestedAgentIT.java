package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.ScriptedModel;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StdioClient;
import io.agenticsandbox.server.testing.WebServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The example with the real Claude Code, whose only allowed host is a scripted API on loopback. */
@Slow
class NestedAgentIT {
    private static final String API_KEY = "dummy-key-0123456789";
    private static final String TASK = "Summarise notes.txt";

    @TempDir
    Path state;

    @TempDir
    Path files;

    private final ScriptedModel model =
            new ScriptedModel("{ cat notes.txt; printenv ANTHROPIC_API_KEY; } | tee report.md", "It is written.");

    // One runtime: the agent needs minutes under emulation, and its image would be built for each.
    @ParameterizedTest
    @ValueSource(strings = "bubblewrap")
    void aParentFollowsAnAgentInAChildAndCollectsItsReport(String runtime) throws Exception {
        Runtimes.require(runtime);
        Command.Outcome build = Command.launcher(
                "image", "build", "--image", "claude-code", "--with", "mmdebstrap", "--runtime", runtime);
        assertThat(build.exitCode()).as(build.stderr()).isZero();
        int patience = 40 * Runtimes.slowdown(runtime);
        try (WebServer web = new WebServer(files);
                StdioClient client = start(runtime, web)) {
            web.on("/v1/messages", model);
            client.call(
                    "write_file",
                    "path",
                    "delegate.py",
                    "content",
                    Files.readString(Command.CHECKOUT.resolve("client-examples/nested-agent/delegate.py")));
            client.call("write_file", "path", "notes.txt", "content", "from the parent\n");
            String parent = client.call(
                            "exec",
                            "command",
                            "ANTHROPIC_BASE_URL=https://api.test python3 delegate.py --routed '" + TASK + "'",
                            "background",
                            true)
                    .text("process");

            // The model holds back its last answer, so this line can only come from an agent that still runs.
            JsonObject midway = client.call(
                    "process", "action", "read", "process", parent, "until", "tee report.md", "timeout", patience);
            model.letFinish();
            assertThat(midway.text("stdout")).as(midway.toString()).contains("[agent] Bash");
            JsonObject end = client.call("process", "action", "wait", "process", parent, "timeout", patience);
            assertThat(end.get("exit_code")).as(end.toString()).isEqualTo(0);
            assertThat(end.text("stdout"))
                    .containsSubsequence("[agent] It is written.", "[agent] finished", "children/agent/report.md");

            List<String> report = client.shell("test ! -e report.md && cat children/agent/report.md")
                    .lines()
                    .toList();
            assertThat(report).hasSize(2).startsWith("from the parent");
            String keyInChild = report.getLast();
            assertThat(keyInChild).isNotBlank().doesNotContain(API_KEY);
            assertThat(model.requests()).hasSize(2).allSatisfy(request -> {
                assertThat(request.apiKey()).isEqualTo(API_KEY);
                assertThat(request.body()).contains(TASK).doesNotContain(API_KEY);
            });
            assertThat(model.requests().getLast().body()).contains(keyInChild);
            assertThat(Files.readString(state.resolve("audit.log")))
                    .contains("api.test:443")
                    .doesNotContain("\"decision\":\"refused\"");
        }
    }

    private StdioClient start(String runtime, WebServer web) throws Exception {
        List<String> flags = web.flags("api.test");
        flags.addAll(List.of(
                "--runtime",
                runtime,
                "--image",
                "claude-code",
                "--pool",
                "0",
                "--secret",
                "ANTHROPIC_API_KEY@api.test"));
        return new StdioClient(state, Map.of("ANTHROPIC_API_KEY", API_KEY), flags.toArray(String[]::new));
    }
}
