package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each fault gets an answer with a code, and the server goes on serving. */
class FaultsIT {
    @TempDir
    Path state;

    @Test
    void badLinesAreRefusedOneByOne() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            client.sendLine("");
            client.sendLine("  \r");
            for (String broken : List.of("{\"jsonrpc\":", "hello", "[]", "{\"id\":\"x\"}")) {
                client.sendLine(broken);
                assertThat(client.unasked().take().object("error").text("message"))
                        .startsWith("invalid_argument: ");
            }
            JsonObject tooLarge = client.begin("write_file", "path", "a", "content", "x".repeat(65 << 20))
                    .message()
                    .get();
            assertThat(tooLarge.object("error").text("message"))
                    .startsWith("too_large: ")
                    .contains("64 MiB");
            assertThat(client.call("write_file", "path", "a", "content", "x".repeat(33 << 20))
                            .get("size"))
                    .isEqualTo(33 << 20);
            assertThat(client.unasked()).isEmpty();
        }
    }

    @Test
    void withNoRuntimeTheHandshakeWorksAndCallsSayWhatToInstall() throws Exception {
        try (StdioClient client =
                new StdioClient(state, Map.of("DOCKER_HOST", "unix://" + state + "/none"), "--runtime", "docker")) {
            assertThat(client.request("tools/list", Map.of()).reply().result().list("tools"))
                    .isNotEmpty();
            assertThat(client.refusal("exec", "command", "true"))
                    .startsWith("not_ready: ")
                    .contains("Install and start Docker");
        }
    }

    @OnEveryRuntime
    void killedMachinesAreReplaced(String runtime) throws Exception {
        try (StdioClient client = StdioClient.on(runtime, state)) {
            client.call("run_code", "code", "kept = 1");
            client.shell("echo kept > file; sync");
            Client.Pending call = client.begin("exec", "command", "touch /tmp/began; sleep 600", "timeout", 600);
            client.shell("until [ -e /tmp/began ]; do sleep 0.05; done");

            Machines.of(runtime, state).kill();

            // A cluster takes a moment to give its reason.
            assertThat(call.reply(Duration.ofSeconds(
                                    runtime.equals("kubernetes") ? 30 : 2L * Runtimes.slowdown(runtime)))
                            .error())
                    .startsWith("sandbox_lost: ");
            assertThat(client.call("run_code", "code", "1", "ephemeral", true).text("result"))
                    .as("the pool was killed too")
                    .isEqualTo("1");
            JsonObject after = client.call("run_code", "code", "open('file').read(), 'kept' in dir()");
            assertThat(after.text("result")).isEqualTo("('kept\\n', False)");
            assertThat(after.flag("state_lost")).isTrue();
        }
    }

    @OnEveryRuntime
    void aCancelKillsTheWorkAndKeepsTheState(String runtime) throws Exception {
        try (StdioClient client = StdioClient.on(runtime, state, "--pool", "0")) {
            client.python("kept = 1");
            Client.Pending call = client.begin(
                    "run_code", "code", "import subprocess; subprocess.run(['sleep', '601'])", "timeout", 600);
            client.shell("until pgrep -x sleep -a | grep -q 601; do sleep 0.05; done");

            client.cancel(call);

            assertThat(client.python("kept")).isEqualTo("1");
            assertThat(client.shell("pgrep -c -x sleep || true")).isEqualTo("0\n");
            assertThat(call.message()).isNotDone();
        }
    }

    @OnEveryRuntime
    @Slow
    void aGigabyteOfOutputFitsASmallHeap(String runtime) throws Exception {
        Runtimes.require(runtime);
        try (StdioClient client = new StdioClient(
                state, Map.of("AGENTIC_SANDBOX_JAVA_OPTS", "-Xmx128m"), "--runtime", runtime, "--pool", "0")) {
            // An emulated machine needs minutes for a gigabyte. This much still exceeds the heap.
            long bytes = Runtimes.slowdown(runtime) > 1 ? 150L << 20 : 1L << 30;
            JsonObject result = client.call("exec", "command", "yes | head -c " + bytes + "; echo end", "timeout", 600);
            assertThat(result.text("stdout"))
                    .startsWith("y\n")
                    .endsWith("y\nend\n")
                    .contains(Long.toString(bytes + 4));
            assertThat(client.shell("stat -c %s " + result.text("stdout_file"))).isEqualTo((64 << 20) + "\n");
        }
    }

    @Test
    void whenFullAnIdleSandboxMakesRoomAndABusyOneDoesNot() throws Exception {
        try (StdioClient client =
                StdioClient.on("bubblewrap", state, "--max-sandboxes", "1", "--queue-timeout", "1s")) {
            client.shell("echo kept > file");
            client.call("exec", "command", "true", "sandbox", "other");
            assertThat(client.shell("cat file")).isEqualTo("kept\n");

            Client.Pending busy = client.begin("exec", "command", "touch began; sleep 600", "timeout", 600);
            client.shell("until [ -e began ]; do sleep 0.05; done");
            assertThat(client.refusal("exec", "command", "true", "sandbox", "other"))
                    .startsWith("quota_exceeded: ")
                    .contains("--max-sandboxes");

            client.cancel(busy);
            Eventually.holds(() -> client.call("exec", "command", "true", "sandbox", "other"));
        }
    }
}
