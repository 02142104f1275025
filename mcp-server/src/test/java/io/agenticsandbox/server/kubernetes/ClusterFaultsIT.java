package io.agenticsandbox.server.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Kubectl;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.Relay;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StdioClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each fault of the cluster gets a coded error with the cluster's reason, and the server goes on. */
@Tag(Kubectl.TAG)
@Slow
class ClusterFaultsIT {
    @TempDir
    Path state;

    @BeforeAll
    static void requireCluster() throws Exception {
        Runtimes.require("kubernetes");
    }

    @Test
    void aPodThatFitsNoNodeAndAMissingImageLeaveNothing() throws Exception {
        // Port 1 of the node's own loopback, where no registry is.
        String missing = "localhost:1/missing:1";
        try (StdioClient client = start("--gpu", "--queue-timeout", "5s", "--allow-image", missing, "--allow-build")) {
            assertThat(client.refusal("exec", "command", "true"))
                    .startsWith("not_ready: ")
                    .contains("Insufficient nvidia.com/gpu");
            assertThat(client.refusal("create_sandbox", "apt", List.of("jq"))).contains("not built on kubernetes");
        }
        try (StdioClient client = start("--allow-image", missing)) {
            assertThat(client.refusal("create_sandbox", "image", missing))
                    .startsWith("not_ready: ")
                    .contains("ImagePull", missing);
            String selector = Machines.of("kubernetes", state).selector();
            Eventually.holds(() -> assertThat(Kubectl.pods(selector)).isEmpty());
        }
    }

    @Test
    void anyImageOfTheNodesRunsWithItsOwnVariables(@TempDir Path context) throws Exception {
        Images.build("other-image:1", "FROM " + Images.base() + "\nENV FLAVOUR=plum\n", context);
        Images.load("other-image:1");
        try (StdioClient client = start("--image", "other-image:1")) {
            assertThat(client.shell("echo $FLAVOUR $HOME $KUBERNETES_PORT")).isEqualTo("plum /home/sandbox\n");
        }
    }

    @Test
    void anEvictionIsNamedAndOnlyAPreservedSandboxKeepsItsFiles() throws Exception {
        try (StdioClient client = start()) {
            for (String onExit : List.of("cleanup", "preserve")) {
                String id = client.call("create_sandbox", "name", onExit, "on_exit", onExit)
                        .text("sandbox");
                Client.Pending call =
                        client.begin("exec", "sandbox", id, "command", "echo kept > file; sleep 600", "timeout", 600);
                client.call("exec", "sandbox", id, "command", "until [ -s file ]; do sleep 0.05; done");
                String pod = PodsIT.nameOf(PodsIT.podOf(id));
                Kubectl.withInput(
                        Json.text(
                                Map.of("apiVersion", "policy/v1", "kind", "Eviction", "metadata", Map.of("name", pod))),
                        "create",
                        "--raw",
                        "/api/v1/namespaces/sandboxes/pods/" + pod + "/eviction",
                        "-f",
                        "-");
                assertThat(call.reply(Duration.ofMinutes(1)).error())
                        .startsWith("sandbox_lost: ")
                        .contains("EvictionByEvictionAPI");
                JsonObject after = client.call("exec", "sandbox", id, "command", "cat file");
                assertThat(after.flag("state_lost")).isTrue();
                assertThat(after.text("stdout")).isEqualTo(onExit.equals("preserve") ? "kept\n" : "");
                assertThat(after.strings("notices").toString())
                        .contains(
                                onExit.equals("preserve") ? "files are kept" : "restarted empty: its Pod was evicted");
            }
            Machines machines = Machines.of("kubernetes", state);
            assertThat(machines.volumes()).hasSize(1);
            client.call("delete_sandbox", "sandbox", "preserve");
            Eventually.holds(() -> assertThat(machines.volumes()).isEmpty());
        }
    }

    @Test
    void anExceededQuotaIsNamedAndRoomMendsIt() throws Exception {
        Kubectl.run("create", "namespace", "tight");
        try {
            Kubectl.run("-n", "tight", "create", "quota", "one", "--hard=pods=1");
            Eventually.holds(() -> assertThat(
                            Kubectl.run("-n", "tight", "get", "quota/one", "serviceaccount/default", "-o", "json"))
                    .contains("\"used\""));
            try (StdioClient client = start("--kube-namespace", "tight")) {
                assertThat(client.refusal("exec", "command", "true"))
                        .as("deploy's rights end at its namespace")
                        .contains("forbidden");
            }
            try (StdioClient client = startWith(Kubectl.adminConfig(), "--kube-namespace", "tight")) {
                client.call("exec", "sandbox", "first", "command", "true");
                assertThat(client.refusal("exec", "sandbox", "second", "command", "true"))
                        .startsWith("quota_exceeded: ")
                        .contains("exceeded quota: one");
                client.call("delete_sandbox", "sandbox", "first");
                Eventually.holds(() -> client.call("exec", "sandbox", "second", "command", "true"));
                assertThat(Kubectl.run("-n", "tight", "get", "networkpolicy", "-o", "name"))
                        .contains("agentic-sandbox-deny-all");
            }
        } finally {
            Kubectl.run("delete", "namespace", "tight", "--wait=false");
        }
    }

    @Test
    void whileTheApiServerIsAwayCallsSaySoAndNothingIsLost(@TempDir Path folder) throws Exception {
        String config = Files.readString(Path.of(System.getenv("KUBECONFIG")));
        Matcher address = Pattern.compile("https://([\\d.]+):443").matcher(config);
        assertThat(address.find()).isTrue();
        try (Relay relay = new Relay(address.group(1), 443);
                StdioClient client = startWith(Files.writeString(
                                folder.resolve("config"), address.replaceFirst("https://127.0.0.1:" + relay.port()))
                        .toString())) {
            client.python("kept = 1");
            Client.Pending call = client.begin("exec", "command", "touch began; sleep 600", "timeout", 600);
            client.shell("until [ -e began ]; do sleep 0.05; done");
            relay.cut();
            assertThat(call.reply(Duration.ofMinutes(1)).error())
                    .startsWith("sandbox_lost: ")
                    .contains("API server at https://127.0.0.1:");
            assertThat(client.refusal("exec", "command", "true"))
                    .startsWith("not_ready: ")
                    .contains("API server");
            assertThat(client.refusal("exec", "command", "true", "ephemeral", true))
                    .startsWith("not_ready: ")
                    .contains("API server");
            relay.mend();
            JsonObject after = client.call("run_code", "code", "kept");
            assertThat(after.text("result")).isEqualTo("1");
            assertThat(after.flag("state_lost")).isFalse();
        }
    }

    private StdioClient start(String... flags) throws Exception {
        return startWith(System.getenv("KUBECONFIG"), flags);
    }

    private StdioClient startWith(String kubeconfig, String... flags) throws Exception {
        return new StdioClient(
                state,
                Map.of("AGENTIC_SANDBOX_RUNTIME", "kubernetes", "AGENTIC_SANDBOX_POOL", "0", "KUBECONFIG", kubeconfig),
                flags);
    }
}
