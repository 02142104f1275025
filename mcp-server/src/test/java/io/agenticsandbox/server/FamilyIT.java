package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Faults and limits of families. What they do when all goes well is in the contract cases. */
class FamilyIT {
    @TempDir
    Path state;

    @Test
    void aSpawnLoopStopsAtTheBudgetAndAFailedSpawnLeavesNoChild() throws Exception {
        try (StdioClient client = StdioClient.on(
                "bubblewrap", state, "--max-family", "4", "--max-depth", "2", "--max-checkpoints", "1")) {
            assertThat(client.refusal("spawn_child", "tasks", Collections.nCopies(5, Map.of("command", "true"))))
                    .startsWith("quota_exceeded: ")
                    .contains("--max-family");
            assertThat(client.call("list_sandboxes").list("sandboxes")).hasSize(1);

            assertThat(client.refusal(
                            "spawn_child",
                            "tasks",
                            List.of(
                                    Map.of("command", "true"),
                                    Map.of("command", "true", "files", Map.of("/usr/closed", "")))))
                    .startsWith("denied: ");
            assertThat(client.call("list_sandboxes").list("sandboxes"))
                    .as("after a failure halfway")
                    .hasSize(1);

            client.call("spawn_child", "name", "child");
            client.call("spawn_child", "sandbox", "child", "name", "grandchild");
            assertThat(client.refusal("spawn_child", "sandbox", "grandchild")).contains("--max-depth");
            client.call("spawn_child");
            assertThat(client.refusal("spawn_child", "sandbox", "child")).contains("--max-family");

            client.call("checkpoint", "action", "save");
            assertThat(client.refusal("checkpoint", "action", "save", "sandbox", "child"))
                    .contains("--max-checkpoints");
            client.call("checkpoint", "action", "delete", "name", "1");
            client.call("checkpoint", "action", "save", "sandbox", "child");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aCancelOrTheParentsDeletionEndsEveryChild(boolean cancels) throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0")) {
            client.shell("true");
            Machines machines = Machines.of("bubblewrap", state);
            int alone = machines.alive().size();
            Client.Pending spawn = client.begin(
                    "spawn_child",
                    "tasks",
                    Collections.nCopies(12, Map.of("command", "sleep 600")),
                    "timeout",
                    600,
                    "max_concurrent",
                    6);
            Eventually.holds(() ->
                    assertThat(client.call("list_sandboxes").list("sandboxes")).hasSizeGreaterThan(2));

            if (cancels) {
                client.cancel(spawn);
            } else {
                client.call("delete_sandbox");
                assertThat(spawn.reply().error()).startsWith("not_found: ");
            }

            Eventually.holds(() ->
                    assertThat(client.call("list_sandboxes").list("sandboxes")).hasSize(cancels ? 1 : 0));
            // The reaper stays, and so does the fork server with its bwrap.
            Eventually.holds(() -> assertThat(machines.alive()).hasSize(cancels ? alone : 3));
            Eventually.holds(() -> assertThat(machines.folder()).isDirectoryNotContaining("regex:.*/saved-.*"));
        }
    }

    @Test
    void aCancelledFanOutKeepsEveryFinishedResult() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            client.shell("true");
            Client.Pending spawn = client.begin(
                    "spawn_child",
                    "name",
                    "t",
                    "max_concurrent",
                    1,
                    "timeout",
                    600,
                    "tasks",
                    List.of(
                            Map.of("command", "echo one"),
                            Map.of("command", "echo two"),
                            Map.of("command", "sleep 600")));
            Eventually.holds(
                    () -> assertThat(client.call("list_sandboxes").toString()).contains("t-3"));
            client.cancel(spawn);
            Eventually.holds(
                    () -> assertThat(client.call("exec", "command", "true").toString())
                            .contains("after 2 of its 3 tasks", "/tmp/.output/results-"));
            assertThat(client.shell("jq -j '.task, .stdout' /tmp/.output/results-*"))
                    .isEqualTo("1one\n2two\n");
        }
    }

    @Test
    void whatStaysBehindIsNamedAndTheRestIsRestored() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            client.call("run_code", "language", "js", "code", "1");
            client.python("""
                    import os, threading
                    lock = threading.Lock()
                    class Fragile:
                        def __reduce__(self): return os.stat, ('/tmp/only-here',)
                    class Odd(Exception):
                        def __init__(self, code, text): super().__init__(text)
                    odd = Odd(1, 'saves but does not load')
                    open('/tmp/only-here', 'w').close()
                    fragile = Fragile()""");
            assertThat(client.call("checkpoint", "action", "save", "name", "broken")
                            .toString())
                    .contains("lock (lock)", "javascript interpreter")
                    .doesNotContain("fragile");
            client.python("later = 1; open('later', 'w').close()");

            assertThat(client.call("checkpoint", "action", "restore", "name", "broken")
                            .toString())
                    .contains("odd (TypeError")
                    .doesNotContain("fragile");

            assertThat(client.python("'later' in dir(), os.listdir(), fragile.st_size"))
                    .isEqualTo("(False, [], 0)");
        }
    }

    @Test
    void theExampleProfilesNarrowAndCannotBeWidened() throws Exception {
        String profiles =
                Command.CHECKOUT.resolve("client-examples/profiles.yaml").toString();
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--config", profiles)) {
            client.call("create_sandbox", "name", "lead", "profile", "coordinator");
            client.call("spawn_child", "sandbox", "lead", "name", "reader", "profile", "code-analyzer");

            assertThat(client.refusal("write_file", "sandbox", "reader", "path", "a", "content", ""))
                    .startsWith("denied: ")
                    .contains("write_files");
            assertThat(client.refusal("expose_port", "sandbox", "reader", "port", 80))
                    .contains("expose_ports");
            assertThat(client.refusal("spawn_child", "sandbox", "lead", "profile", "deployment"))
                    .startsWith("denied: ");
            assertThat(client.refusal("create_sandbox", "profile", "code-analyzer", "memory", "1G"))
                    .startsWith("denied: ");
            assertThat(client.refusal("create_sandbox", "profile", "deploymnet"))
                    .contains("Did you mean deployment?");
            assertThat(client.call("create_sandbox", "profile", "deployment").strings("allowed_hosts"))
                    .contains("github.com")
                    .doesNotContain("pypi.org");
        }
    }
}
