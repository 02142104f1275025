package io.agenticsandbox.server.kubernetes;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Kubectl;
import io.agenticsandbox.server.testing.Machines;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StdioClient;
import io.agenticsandbox.server.testing.StreamableClient;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What sandboxes are in a real cluster, and what outlasts their server there. */
@Tag(Kubectl.TAG)
class PodsIT {
    @TempDir
    Path state;

    @BeforeAll
    static void requireCluster() throws Exception {
        Runtimes.require("kubernetes");
    }

    @Test
    @Slow
    void aVariableAndAProcessOutlastTheServersDeathAndItsRestart() throws Exception {
        String pod;
        try (Server first = serve()) {
            Client client = new StreamableClient(first.url(), "");
            client.call("run_code", "sandbox", "kept", "code", "x = 41");
            client.call("exec", "sandbox", "kept", "command", "sleep 601", "background", true);
            client.call("run_code", "code", "1", "ephemeral", true);
            pod = nameOf(podOf(Rest.of(first).get("/sandboxes/kept").json().text("id")));
            Machines machines = Machines.of("kubernetes", state);
            first.kill();
            Eventually.holds(
                    () -> assertThat(Kubectl.names("pods", machines.selector())).containsExactly("pod/" + pod));
        }
        for (String wanted : List.of("42", "43")) {
            try (Server next = serve()) {
                Rest api = Rest.of(next);
                Eventually.holds(() -> assertThat(api.state("kept")).isEqualTo("running"));
                JsonObject result = api.python("kept", "x += 1; x");
                assertThat(result.text("result")).as(result.toString()).isEqualTo(wanted);
                assertThat(result.flag("state_lost")).isFalse();
                assertThat(api.shell("kept", "pgrep -a sleep")).contains("601");
                assertThat(nameOf(podOf(api.get("/sandboxes/kept").json().text("id"))))
                        .isEqualTo(pod);
                if (wanted.equals("43")) {
                    api.delete("/sandboxes/kept").json();
                }
            }
        }
        assertThat(Kubectl.run("get", "pod", pod, "--ignore-not-found")).isEmpty();
    }

    @Test
    @Slow
    void fiftyClaimsAtOnceShareNoPodAndOneNameMakesOneSandbox() throws Exception {
        try (StdioClient client =
                StdioClient.on("kubernetes", state, "--pool", "4", "--max-pool", "4", "--queue-timeout", "5m")) {
            List<Client.Pending> apart = new ArrayList<>();
            List<Client.Pending> together = new ArrayList<>();
            for (int number = 0; number < 50; number++) {
                apart.add(client.begin(
                        "exec",
                        "sandbox",
                        "own-" + number,
                        "command",
                        "echo " + number + " >> seen; cat seen",
                        "timeout",
                        600));
                together.add(client.begin("exec", "sandbox", "shared", "command", "echo >> seen", "timeout", 600));
            }
            for (int number = 0; number < 50; number++) {
                assertThat(apart.get(number).reply().fields().text("stdout")).isEqualTo(number + "\n");
                assertThat(together.get(number).reply().fields().get("exit_code"))
                        .isEqualTo(0);
            }
            assertThat(client.call("exec", "sandbox", "shared", "command", "wc -l < seen")
                            .text("stdout"))
                    .isEqualTo("50\n");
            List<String> ids = client.call("list_sandboxes").objects("sandboxes").stream()
                    .map(one -> one.text("sandbox"))
                    .toList();
            assertThat(ids).hasSize(51);
            assertThat(Kubectl.pods(Machines.of("kubernetes", state).selector() + ",agenticsandbox.io/sandbox!=none"))
                    .map(pod -> pod.object("metadata").object("labels").text("agenticsandbox.io/sandbox"))
                    .containsExactlyInAnyOrderElementsOf(ids);
        }
    }

    @Test
    @Slow
    void aPodThatSomeoneElseHasClaimedIsNotUsed() throws Exception {
        try (StdioClient client = StdioClient.on("kubernetes", state, "--pool", "1", "--max-pool", "1")) {
            client.shell("true");
            String pooled = Machines.of("kubernetes", state).selector() + ",agenticsandbox.io/sandbox=none";
            Eventually.holds(() -> assertThat(Kubectl.names("pods", pooled)).hasSize(1));
            Kubectl.run("label", "pods", "-l", pooled, "--overwrite", "agenticsandbox.io/sandbox=rival");
            assertThat(client.refusal("exec", "sandbox", "late", "command", "true"))
                    .contains("could not be claimed");
            assertThat(client.call("exec", "sandbox", "late", "command", "true").get("exit_code"))
                    .isEqualTo(0);
        }
    }

    /** The namespace enforces the level restricted, so a Pod that runs there meets it. */
    @Test
    @Slow
    void aPodHasNoTokenAndAChildsPodGoesWithItsParents() throws Exception {
        try (Server server = serve()) {
            Rest api = Rest.of(server);
            String parent = api.create("{'name': 'parent'}");
            assertThat(api.shell(parent, "find /run /var/run/ -name token; env | grep -c KUBERNETES; id -u"))
                    .isEqualTo("0\n1000\n");
            assertThat(Kubectl.run(
                            "get",
                            "pods",
                            "-l",
                            Machines.of("kubernetes", state).selector(),
                            "-o",
                            "jsonpath={.items[*].spec.containers[?(@.name=='sandbox')].resources.requests}"))
                    .contains("ephemeral-storage");
            assertThat(podOf(parent).object("spec").object("affinity").toString())
                    .contains("kubernetes.io/arch");
            assertThat(Kubectl.run("get", "networkpolicy", "-o", "jsonpath={.items[*].spec}"))
                    .isEqualTo(
                            "{\"podSelector\":{\"matchLabels\":{\"app.kubernetes.io/managed-by\":\"agentic-sandbox\"}},\"policyTypes\":[\"Ingress\",\"Egress\"]}");
            assertThat(podOf(parent).object("metadata").stringMap("labels"))
                    .containsEntry("app.kubernetes.io/managed-by", "agentic-sandbox");
            Eventually.holds(() ->
                    assertThat(server.log()).as("this cluster's plugin").contains("does not enforce NetworkPolicy"));
            assertThat(api.get("/../metrics").text()).containsPattern("memory\\S* [1-9]");

            api.post("/sandboxes/parent/children", "{'name': 'child'}").json();
            String child = api.get("/sandboxes/child").json().text("id");
            api.python(child, "x = 1");
            assertThat(ownerOf(child)).isEqualTo(nameOf(podOf(parent)));
            api.post("/sandboxes/parent/checkpoints", "{'name': 'early'}").json();
            api.post("/sandboxes/parent/checkpoints/early/restore", "").json();
            Eventually.holds(() -> assertThat(ownerOf(child)).isEqualTo(nameOf(podOf(parent))));
            assertThat(api.python(child, "x").text("result")).isEqualTo("1");

            Kubectl.run("delete", "pod", nameOf(podOf(parent)), "--wait=false");
            Eventually.holds(() -> assertThat(Kubectl.pods("agenticsandbox.io/sandbox=" + child))
                    .isEmpty());
            api.delete("/sandboxes/parent").json();
        }
    }

    @Test
    void aStoppedSandboxHasNoPodAndKeepsItsFiles() throws Exception {
        try (Server server = serve()) {
            Rest api = Rest.of(server);
            String id = api.create("{}");
            String listing = "sha256sum big; stat -c '%n %a' ~/key /tmp/a; readlink link";
            String before = api.shell(
                    id,
                    "head -c 30M /dev/urandom > big; install -m 600 /dev/null ~/key; touch /tmp/a; ln -s /etc link; "
                            + listing);
            api.shell(id, "echo hidden > shut; chmod 0 shut");
            api.post("/sandboxes/" + id + "/stop", "").json();
            assertThat(Kubectl.pods("agenticsandbox.io/sandbox=" + id)).isEmpty();
            assertThat(api.shell(id, listing + "; cat shut")).isEqualTo(before + "hidden\n");
            api.delete("/sandboxes/" + id).json();
        }
        assertThat(state.resolve("disks")).isEmptyDirectory();
    }

    @Test
    @Slow
    void anAbandonedPodEndsByItsOwnDeadline() throws Exception {
        String id;
        try (Server server = serve("--max-lifetime", "8s")) {
            id = Rest.of(server).create("{}");
            server.kill();
        }
        Eventually.holds(
                Duration.ofMinutes(3),
                () -> assertThat(podOf(id).object("status").text("reason")).isEqualTo("DeadlineExceeded"));
        try (Server server = serve()) {
            Rest.of(server).delete("/sandboxes/" + id).json();
        }
    }

    @Test
    @Slow
    void isolationIsThatOfTheRuntimeClass() throws Exception {
        for (String handler : List.of("runc", "kata-fc")) {
            Kubectl.withInput(
                    "---\n{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: %s}, handler: %s}"
                            .formatted(handler, handler),
                    "apply",
                    "-f",
                    "-");
        }
        try (StdioClient client = StdioClient.on("kubernetes", state, "--pool", "0", "--kube-runtime-class", "runc")) {
            JsonObject created = client.call("create_sandbox");
            assertThat(created.text("isolation")).isEqualTo("container");
            assertThat(podOf(created.text("sandbox")).object("spec").text("runtimeClassName"))
                    .isEqualTo("runc");
        }
        try (StdioClient client = StdioClient.on(
                "kubernetes", state, "--pool", "0", "--kube-runtime-class", "runc", "--min-isolation", "vm")) {
            assertThat(client.refusal("exec", "command", "true")).contains("shares the host's kernel");
        }
        // The node has no Kata: the server takes the class for a VM, and the kubelet then says what is missing.
        try (StdioClient client = StdioClient.on(
                "kubernetes",
                state,
                "--pool",
                "0",
                "--kube-runtime-class",
                "kata-fc",
                "--min-isolation",
                "vm",
                "--queue-timeout",
                "5s")) {
            assertThat(client.refusal("exec", "command", "true"))
                    .startsWith("not_ready: ")
                    .contains("no runtime for \"kata-fc\"");
        }
    }

    private Server serve(String... flags) throws IOException {
        return Server.http(
                state,
                Stream.concat(
                                Stream.of("--runtime", "kubernetes", "--pool", "1", "--health-interval", "never"),
                                Stream.of(flags))
                        .toArray(String[]::new));
    }

    static JsonObject podOf(String sandbox) throws Exception {
        List<JsonObject> pods = Kubectl.pods("agenticsandbox.io/sandbox=" + sandbox);
        assertThat(pods).hasSize(1);
        return pods.getFirst();
    }

    static String nameOf(JsonObject pod) {
        return pod.object("metadata").text("name");
    }

    private static String ownerOf(String sandbox) throws Exception {
        return podOf(sandbox).object("metadata").objects("ownerReferences").stream()
                .map(owner -> owner.text("name"))
                .collect(Collectors.joining());
    }
}
