package io.agenticsandbox.server;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.schema.Route;
import io.agenticsandbox.schema.ToolSchema;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Reply;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.StreamableClient;
import io.agenticsandbox.server.tools.Toolbox;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tokens, their limits, and the wall between tenants. */
class TenantsIT {
    /** A body that each route would accept, so that only the wall can refuse it. */
    private static final Map<String, String> BODIES = Map.of(
            "exec",
            "{'command': 'rm secret'}",
            "runCode",
            "{'code': 'x = 0'}",
            "adopt",
            "{'from': 'child'}",
            "useProcess",
            "{'action': 'kill'}",
            "exposePort",
            "{'port': 81}",
            "updateSandbox",
            "{'labels': {}}",
            "makeFolder",
            "{'path': 'new'}",
            "move",
            "{'path': 'secret', 'to': 'moved'}",
            "watch",
            "{'path': '.'}",
            "putSecret",
            "{'value': 'mine', 'hosts': ['a.test']}");

    private static final Map<String, Map<String, Object>> ARGUMENTS = Map.of(
            "run_code",
            Map.of("code", "x = 0"),
            "exec",
            Map.of("command", "rm secret"),
            "read_file",
            Map.of("path", "secret"),
            "write_file",
            Map.of("path", "secret", "content", ""),
            "edit_file",
            Map.of("path", "secret", "old_text", "m", "new_text", "n"),
            "process",
            Map.of("action", "list"),
            "checkpoint",
            Map.of("action", "delete", "name", "saved"),
            "expose_port",
            Map.of("port", 81),
            "changes",
            Map.of("action", "diff"));

    @TempDir
    static Path folder;

    private static Server server;
    private static Rest operator;

    @BeforeAll
    static void start() throws Exception {
        Runtimes.require("bubblewrap");
        Files.writeString(Files.createDirectory(folder.resolve("project")).resolve("own.txt"), "the operator's");
        Path config = Files.writeString(folder.resolve("config.yaml"), """
            runtime: bubblewrap
            workspace: project
            allow-read: project
            mount: project:/data
            allow-host: [a.test, b.test]
            allow-build: true
            profiles:
              small: {memory: 256M, allowedHosts: [a.test], capabilities: [write_files, network_external]}
              large: {memory: 2G}
            credentials:
              deploy: {type: git, endpoint: git.test, secretEnv: HOST_ONLY_SECRET, offer: {allowedRepos: ["git.test/acme/*"]}}
              hidden: {type: git, endpoint: other.test, secretEnv: HOST_ONLY_SECRET}
            """);
        server = Server.http(folder.resolve("state"), "--config", config.toString());
        operator = Rest.of(server);
    }

    @AfterAll
    static void stop() throws Exception {
        if (server != null) {
            server.close();
        }
    }

    @Test
    void noRouteAndNoToolShowsOrChangesAnotherTenantsThings() throws Exception {
        Rest first = operator.as(token("first"));
        String id = first.create("{'name': 'private', 'labels': {'owner': 'first'}}");
        String path = "/sandboxes/" + id;
        first.python(id, "x = 7; open('secret', 'w').write('marzipan')");
        first.post(path + "/checkpoints", "{'name': 'saved'}").json();
        first.post(path + "/children", "{'name': 'child'}").json();
        first.post(path + "/ports", "{'port': 80}").json();
        first.send("PUT", "/secrets/saved", "{\"value\": \"nougat\", \"hosts\": [\"b.test\"]}")
                .json();
        first.post("/volumes", "{'name': 'saved', 'size': '8M'}").json();
        Map<String, String> things = new HashMap<>(Map.of(
                "name",
                "saved",
                "port",
                "80",
                "process",
                first.post(path + "/exec", "{'command': 'sleep 999', 'background': true}")
                        .json()
                        .text("process"),
                "image",
                first.post("/images", "{'steps': [{'run': 'exit 1'}]}").json().text("id"),
                "id",
                first.post("/webhooks", "{'url': 'http://hooks.invalid', 'events': ['sandbox.failed']}")
                        .json()
                        .text("id")));
        things.put(
                "snapshot",
                first.post(path + "/snapshots", "{'name': 'saved'}").json().text("id"));
        try (Stream<String> terminal = first.lines("POST", path + "/terminals", "")) {
            things.put(
                    "terminal",
                    terminal.filter(line -> line.startsWith("data:"))
                            .findFirst()
                            .orElseThrow()
                            .replaceAll(".*:\"|\".*", ""));
            // This call takes the notice that the snapshot has left.
            first.get(path + "/checkpoints").json();
            String before = everything(first, path);
            for (Rest other : List.of(operator.as(token("second")), operator)) {
                for (String reference : List.of(id, "private")) {
                    things.put("sandbox", reference);
                    tryEveryRoute(other, things, id);
                }
                tryEveryTool(new StreamableClient(server.url(), "", other.token()), id);
                String own = other.create("{}");
                assertThat(other.post(
                                        "/sandboxes/" + own + "/terminals/" + things.get("terminal"),
                                        "{'input': 'rm secret\\n'}")
                                .refusal())
                        .startsWith("404");
                for (String body : List.of(
                        "{'from': '" + id + "'}",
                        "{'from': '" + things.get("snapshot") + "'}",
                        "{'spec': {'image': {'source': '" + things.get("image") + "'}}}",
                        "{'spec': {'storage': {'volumes': [{'name': 'saved', 'path': '/v'}]}}}")) {
                    assertThat(other.post("/sandboxes", body).refusal())
                            .as(body)
                            .startsWith("404 not_found");
                }
                assertThat(other.post("/images", "{'base': '" + things.get("image") + "', 'steps': [{'run': 'true'}]}")
                                .refusal())
                        .startsWith("404 not_found");
            }
            assertThat(everything(first, path)).isEqualTo(before);
        }
        assertThat(first.python(id, "x, open('secret').read()").text("result")).isEqualTo("(7, 'marzipan')");
    }

    @Test
    void theOperatorSeesUsageAndEndsSandboxesButReadsNothingInThem() throws Exception {
        Rest tenant = operator.as(token("busy"));
        tenant.send("PUT", "/secrets/KEY", "{\"value\": \"praline\", \"hosts\": [\"a.test\"]}")
                .json();
        String id =
                tenant.create("{'name': 'runaway', 'labels': {'note': 'praline'}, 'spec': {'env': {'A': 'praline'}}}");
        String path = "/sandboxes/" + id;
        String url = tenant.post(path + "/ports", "{'port': 80}").json().text("url");
        tenant.shell(
                id,
                "echo praline | tee praline; curl -s -H \"Padding: $(seq -s, 2000)\" http://c.test; python3 -c 'import time\nwhile time.process_time() < 1: pass'");
        new StreamableClient(server.url(), "", tenant.token())
                .call("exec", "command", "echo praline", "ephemeral", true);
        tenant.post(path + "/lease", "").json();

        JsonObject row = operator.get("/admin/sandboxes").json().objects("sandboxes").stream()
                .filter(one -> one.text("id").equals(id))
                .findFirst()
                .orElseThrow();
        assertThat(row.text("tenant")).isEqualTo("busy");
        assertThat(row.object("usage").number("cpu_seconds").orElseThrow().doubleValue())
                .isGreaterThan(0.9);
        operator.post("/admin" + path + "/stop", "").json();
        assertThat(tenant.state(id)).isEqualTo("stopped");
        assertThat(tenant.get(path + "/logs").text())
                .contains("\"operation\":\"admin.stop\",\"input\":\"\",\"caller\":\"operator\"");
        List<double[]> hours = operator.get("/admin/usage?since=2h")
                .text()
                .lines()
                .filter(line -> line.contains(",busy,"))
                .map(line -> Stream.of(line.split(","))
                        .skip(2)
                        .mapToDouble(Double::parseDouble)
                        .toArray())
                .toList();
        assertThat(hours.stream().mapToDouble(hour -> hour[0]).sum())
                .as("processor")
                .isBetween(0.9, 10.0);
        assertThat(hours.stream().mapToDouble(hour -> hour[1]).sum())
                .as("memory")
                .isPositive();
        assertThat(hours.stream().mapToDouble(hour -> hour[2]).sum()).as("disk").isPositive();
        assertThat(hours.stream().mapToDouble(hour -> hour[3]).sum())
                .as("egress")
                .isBetween(8_000.0, 10_000.0);

        for (String route : List.of(
                "/admin/sandboxes",
                "/admin/usage",
                "/ephemeral/logs",
                "/events?follow=false",
                "/secrets",
                "/../metrics",
                path + "/logs",
                path + "/files?path=praline",
                "/admin" + path + "/logs")) {
            assertThat(operator.get(route).text()).as(route).doesNotContain("praline", url);
        }
        assertThat(tenant.get("/ephemeral/logs").text()).contains("praline");
        assertThat(operator.with("Sandbox-Namespace", "guest")
                        .get("/admin/sandboxes")
                        .status())
                .isEqualTo(403);
        operator.delete("/admin" + path).json();
        assertThat(tenant.get(path).refusal()).contains("deleted by the operator");
        Eventually.holds(
                () -> assertThat(folder.resolve("state/audit.log")).content().contains("admin.stop", "admin.delete"));
    }

    @Test
    void anMcpSessionServesOnlyTheTokenThatBeganIt() throws Exception {
        Rest first = operator.as(token("third"));
        String initialize =
                "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"initialize\", \"params\": {\"protocolVersion\": \"2025-06-18\"}}";
        String session = first.send(
                        "POST",
                        "/../mcp",
                        java.net.http.HttpRequest.BodyPublishers.ofString(initialize),
                        java.net.http.HttpResponse.BodyHandlers.discarding())
                .headers()
                .firstValue("Mcp-Session-Id")
                .orElseThrow();
        String ping = "{'jsonrpc': '2.0', 'id': 2, 'method': 'ping'}";
        assertThat(operator.with("Mcp-Session-Id", session)
                        .post("/../mcp", ping)
                        .status())
                .isEqualTo(404);
        assertThat(first.with("Mcp-Session-Id", session).post("/../mcp", ping).status())
                .isEqualTo(200);
        try (Stream<String> events = first.lines("GET", "/../sse", "")) {
            String endpoint = events.filter(line -> line.startsWith("data: "))
                    .findFirst()
                    .orElseThrow()
                    .substring(6);
            assertThat(operator.post("/.." + endpoint, ping).status()).isEqualTo(404);
            assertThat(first.post("/.." + endpoint, ping).status()).isEqualTo(202);
        }
    }

    @Test
    void theHostsFilesAndTheServerItselfAreTheOperatorsAlone() throws Exception {
        Rest tenant = operator.as(token("guest"));
        assertThat(operator.shell(operator.create("{}"), "cat own.txt /data/own.txt"))
                .isEqualTo("the operator'sthe operator's");
        assertThat(tenant.shell(tenant.create("{}"), "ls -A; test ! -e /data")).isEmpty();
        assertThat(new StreamableClient(server.url(), "", tenant.token())
                        .refusal(
                                "write_file",
                                "path",
                                "a",
                                "from_host",
                                folder.resolve("project/own.txt").toString()))
                .startsWith("denied");
        assertThat(List.of(
                        tenant.get("/../metrics").status(),
                        tenant.post("/drain", "").status(),
                        tenant.delete("/drain").status()))
                .containsOnly(403);
        assertThat(tenant.post("/sandboxes", "{'spec': {'image': {'rootfs': '/etc/passwd'}}}")
                        .refusal())
                .startsWith("403 denied");
        assertThat(tenant.post("/sandboxes", "{'spec': {'runtime': {'type': 'docker'}}}")
                        .refusal())
                .startsWith("403 denied");
        assertThat(tenant.post("/sandboxes", "{'spec': {'network': {'mode': 'host'}}}")
                        .refusal())
                .startsWith("403 denied");
    }

    @Test
    void aSpecSelectsOnlyOfferedCredentialsAndWithinTheOffer() throws Exception {
        Rest tenant = operator.as(token("deployer"));
        String wanting = "{'spec': {'integrations': [{'type': 'git', 'credentials': '%s', 'allowedRepos': ['%s']}]}}"
                .replace("%s", "?");
        for (List<String> choice : List.of(
                List.of("deploy", "git.test/other/*"),
                List.of("deploy", "git.test/*/app"),
                List.of("hidden", "other.test/acme/app"))) {
            assertThat(tenant.post(
                                    "/sandboxes",
                                    wanting.replaceFirst("\\?", choice.getFirst())
                                            .replace("?", choice.getLast()))
                            .refusal())
                    .startsWith("403 denied");
        }
        String chosen = wanting.replaceFirst("\\?", "deploy").replace("?", "git.test/acme/app");
        assertThat(tenant.shell(tenant.create(chosen), "env"))
                .contains("git.test/acme/app")
                .doesNotContain("marzipan");
        assertThat(tenant.shell(tenant.create("{}"), "env")).doesNotContain("git.test");
        assertThat(operator.as(token("modest", "--profile", "small"))
                        .post("/sandboxes", chosen)
                        .refusal())
                .startsWith("403 denied");
    }

    @Test
    void aProfileAndQuotasBoundWhatATokenMakes() throws Exception {
        Rest tenant = operator.as(token(
                "bounded", "--profile", "small", "--sandboxes", "3", "--total-memory", "512M", "--total-disk", "16G"));
        assertThat(tenant.get("/sandboxes/" + tenant.create("{'name': 'one'}"))
                        .json()
                        .asMap())
                .containsEntry("memory_bytes", 256 << 20)
                .containsEntry("allowed_hosts", List.of("a.test"));
        for (String more : List.of(
                "{'profile': 'large'}",
                "{'spec': {'resources': {'memory': '300M'}}}",
                "{'spec': {'network': {'egress': {'allowedHosts': ['b.test']}}}}",
                "{'spec': {'network': {'egress': {'allowInternet': true}}}}")) {
            assertThat(tenant.post("/sandboxes", more).refusal()).as(more).startsWith("403 denied");
        }
        assertThat(tenant.post("/images", "{'steps': [{'run': 'true'}]}").refusal())
                .startsWith("403 denied");
        Rest unbounded = operator.as(token("bounded"));
        String wide = unbounded.create("{}");
        assertThat(tenant.post("/sandboxes", "{'from': '" + wide + "'}").refusal())
                .startsWith("403 denied");
        assertThat(tenant.post("/sandboxes/" + wide + "/children", "").refusal())
                .startsWith("403 denied");
        unbounded.delete("/sandboxes/" + wide).json();
        tenant.create("{'name': 'two'}");
        assertThat(tenant.post("/sandboxes", "").refusal())
                .startsWith("429 quota_exceeded")
                .contains("512M of memory");
        tenant.post("/sandboxes/one/stop", "").json();
        tenant.create("{}");
        assertThat(tenant.post("/sandboxes/one/start", "").refusal()).contains("512M of memory");
        tenant.post("/sandboxes/two/stop", "").json();
        assertThat(tenant.post("/sandboxes", "").refusal()).contains("3 sandboxes");
        assertThat(tenant.post("/volumes", "{'size': '2G'}").refusal()).contains("16G of disk");
        tenant.post("/volumes", "{'size': '1G'}").json();
    }

    @Test
    void eachMessageOfABatchCountsAgainstTheRate() throws Exception {
        String pings = String.join(",", Collections.nCopies(64, "{'jsonrpc': '2.0', 'id': 1, 'method': 'ping'}"));

        assertThat(operator.post("/../mcp", "[" + pings + "]").status()).isEqualTo(200);
        assertThat(operator.as(token("batching", "--rate", "1"))
                        .post("/../mcp", "[" + pings + "]")
                        .status())
                .isEqualTo(429);
    }

    @Test
    void aTokenIsStoredHashedHeldToItsRateAndRevokedAtOnce() throws Exception {
        String secret = token("hasty", "--rate", "2");
        Rest tenant = operator.as(secret);
        assertThat(Files.readString(folder.resolve("state/state.db"), ISO_8859_1))
                .contains("hasty")
                .doesNotContain(secret.substring(4));
        try (Stream<String> events = tenant.lines("GET", "/events", "")) {
            Eventually.holds(() -> assertThat(tenant.get("/server").refusal()).startsWith("429 quota_exceeded"));
            String listed = Command.launcher(
                            "token",
                            "list",
                            "--state-dir",
                            folder.resolve("state").toString())
                    .stdout();
            String id = listed.lines()
                    .filter(line -> line.contains("hasty"))
                    .findFirst()
                    .orElseThrow()
                    .replaceFirst(" .*", "");
            assertThat(Command.launcher(
                                    "token",
                                    "revoke",
                                    id,
                                    "--state-dir",
                                    folder.resolve("state").toString())
                            .exitCode())
                    .isZero();
            assertThat(tenant.get("/server").status()).isEqualTo(401);
            assertThat(events).as("the stream ends").allMatch(String::isEmpty);
        }
    }

    private static void tryEveryRoute(Rest other, Map<String, String> things, String id) throws Exception {
        for (Route route : new RestSchema().routes()) {
            String path =
                    Pattern.compile("\\{(\\w+)}").matcher(route.path()).replaceAll(found -> things.get(found.group(1)));
            String query = path.matches(".*/(files|stat)")
                    ? "?path=secret"
                    : path.equals("/events")
                            ? "?follow=false"
                            : path.equals("/sandboxes") ? "?all_namespaces=true" : "";
            if (route.path().startsWith("/admin")) {
                if (!other.equals(operator)) {
                    assertThat(other.send(route.method(), path, "").refusal())
                            .as(route.id())
                            .startsWith("403 denied");
                }
            } else if (route.id().equals("putSecret")) {
                // The name is free in each tenant, so this makes a secret of the caller's own.
                other.send("PUT", path, BODIES.get(route.id()).replace('\'', '"'))
                        .json();
                other.delete(path).json();
            } else if (route.path().contains("{")) {
                assertThat(other.send(
                                        route.method(),
                                        path + query,
                                        BODIES.getOrDefault(route.id(), "").replace('\'', '"'))
                                .refusal())
                        .as(route.id())
                        .startsWith("404 not_found");
            } else if (route.method().equals("GET") && !path.endsWith(".json")) {
                Rest.Answer listing = other.get(path + query);
                assertThat(listing.status()).isEqualTo(200);
                assertThat(listing.text())
                        .as(route.id())
                        .doesNotContain(id, "saved", things.get("image"), things.get("id"));
            }
        }
    }

    private static void tryEveryTool(Client mcp, String id) throws Exception {
        for (ToolSchema tool : Toolbox.reference()) {
            Map<String, Object> arguments = new HashMap<>(ARGUMENTS.getOrDefault(tool.name(), Map.of()));
            arguments.putAll(
                    tool.name().equals("list_sandboxes")
                            ? Map.of()
                            : Map.of(tool.name().equals("create_sandbox") ? "from" : "sandbox", id));
            Reply reply = mcp.request("tools/call", Map.of("name", tool.name(), "arguments", arguments))
                    .reply();
            if (tool.name().equals("list_sandboxes")) {
                assertThat(reply.fields().toString()).doesNotContain(id);
            } else {
                assertThat(reply.error())
                        .as(tool.name())
                        .startsWith("not_found")
                        .contains("does not exist");
            }
        }
        assertThat(mcp.request("resources/list", Map.of()).reply().result().toString())
                .doesNotContain(id);
        assertThat(mcp.request("resources/read", Map.of("uri", "sandbox://" + id + "/workspace/secret"))
                        .message()
                        .get()
                        .has("error"))
                .isTrue();
        assertThat(mcp.call("exec", "sandbox", "private", "command", "ls").toString())
                .doesNotContain(id, "secret");
        mcp.call("delete_sandbox", "sandbox", "private");
    }

    private static String everything(Rest owner, String sandbox) throws Exception {
        StringBuilder all = new StringBuilder();
        for (String path : List.of(
                "/sandboxes",
                "/volumes",
                "/webhooks",
                "/snapshots",
                "/secrets",
                sandbox + "/checkpoints",
                sandbox + "/processes")) {
            all.append(owner.get(path).json());
        }
        return all + " " + owner.get("/images").json().list("images").size();
    }

    private static String token(String tenant, String... flags) throws Exception {
        Command.Outcome made = Command.launcher(Stream.concat(
                        Stream.of(
                                "token",
                                "create",
                                tenant,
                                "--state-dir",
                                folder.resolve("state").toString()),
                        Stream.of(flags))
                .toArray(String[]::new));
        assertThat(made.exitCode()).as(made.stderr()).isZero();
        return made.stdout().strip();
    }
}
