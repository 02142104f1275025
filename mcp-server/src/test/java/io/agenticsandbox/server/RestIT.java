package io.agenticsandbox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StreamableClient;
import io.agenticsandbox.server.testing.WebServer;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The routes, on one server with a small heap. */
class RestIT {
    @TempDir
    static Path folder;

    private static WebServer web;
    private static Server server;
    private static Rest api;

    @BeforeAll
    static void start() throws Exception {
        Runtimes.require("bubblewrap");
        web = new WebServer(folder);
        List<String> flags = new ArrayList<>(List.of("--port", "0", "--runtime", "bubblewrap"));
        flags.addAll(web.flags("api.test"));
        server = Server.start("serve", folder.resolve("state"), Map.of("AGENTIC_SANDBOX_JAVA_OPTS", "-Xmx128m"), flags);
        api = Rest.of(server);
    }

    @AfterAll
    static void stop() throws Exception {
        if (server != null) {
            server.close();
            web.close();
        }
    }

    @Test
    void aWholeLifeNeedsOnlyCurl() throws Exception {
        Command.Outcome run = Command.run(
                "sh", "src/test/resources/lifecycle.sh", server.url().toString(), Server.TOKEN);
        assertThat(run.stdout().lines().filter(line -> line.matches("\\d{3}")).collect(Collectors.joining(" ")))
                .as(run.toString())
                .isEqualTo("201 200 200 200 200 200 200 200 200 200 200 200 204 404");
        assertThat(run.stdout())
                .containsSubsequence(
                        "\"ready\":true",
                        "2 a b.txt",
                        "\"'test'\"",
                        "\"via\":\"curl\"",
                        "\"idle_timeout\":600",
                        "\"stopped\"",
                        "\"stopped\"",
                        "\"running\"",
                        "one two\n",
                        "sandbox.stopped",
                        "not_found");
    }

    @Test
    void mcpAndRestSeeTheSameSandboxes() throws Exception {
        StreamableClient mcp = new StreamableClient(server.url(), "");
        mcp.call("run_code", "sandbox", "shared", "code", "x = 41");
        assertThat(api.python("shared", "x + 1").text("result")).isEqualTo("42");
        assertThat(api.post("/sandboxes/never-made/exec", "{'command': 'true'}").refusal())
                .startsWith("404 not_found");
        assertThat(api.get("/sandboxes/never-made/files?path=a").refusal()).startsWith("404 not_found");
        assertThat(api.post("/sandboxes/shared/exec", "{'comand': 'true'}").refusal())
                .startsWith("400 invalid_argument")
                .contains("Did you mean command?");
        assertThat(api.python("shared", "import matplotlib.pyplot as p; p.plot([1]); None")
                        .objects("images"))
                .singleElement()
                .satisfies(image -> assertThat(image.text("media_type")).isEqualTo("image/png"));
        assertThat(api.exec("shared", "sudo apt-get install -y jq").strings("notices"))
                .singleElement()
                .asString()
                .contains("create_sandbox", "--allow-build");
    }

    @Test
    void oneKeyMakesOneSandboxHoweverOftenItIsSent() throws Exception {
        Rest keyed = api.with("Idempotency-Key", "first");
        List<Callable<String>> creates = Collections.nCopies(
                10,
                () -> keyed.post("/sandboxes", "{'labels': {'key': 'first'}}")
                        .json()
                        .text("id"));
        try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
            assertThat(threads.invokeAll(creates).stream()
                            .map(Future::resultNow)
                            .distinct())
                    .hasSize(1);
        }
        assertThat(api.get("/sandboxes?label=key=first").json().list("sandboxes"))
                .hasSize(1);
        assertThat(keyed.post("/sandboxes", "{'name': 'other'}").refusal()).startsWith("409 conflict");
    }

    @Test
    void aLeaseKeepsOthersOutUntilItEnds() throws Exception {
        String path = "/sandboxes/" + api.create("{'name': 'leased'}");
        String token = api.post(path + "/lease", "{'ttl': '1h'}").json().text("lease");
        Rest holder = api.with("Sandbox-Lease", token);
        for (Rest.Answer answer : List.of(
                api.post(path + "/exec", "{'command': 'true'}"),
                api.post(path + "/lease", ""),
                api.post(path + "/stop", ""),
                api.delete(path),
                api.delete(path + "/lease"),
                api.with("Sandbox-Lease", "guess").get(path + "/files?path=a"))) {
            assertThat(answer.refusal()).startsWith("409 conflict").contains("leased");
        }
        assertThat(new StreamableClient(server.url(), "").refusal("exec", "sandbox", "leased", "command", "true"))
                .startsWith("conflict");
        assertThat(holder.shell("leased", "echo mine")).isEqualTo("mine\n");
        assertThat(holder.post(path + "/lease", "{'ttl': 0.2}").json().text("lease"))
                .isEqualTo(token);
        Eventually.holds(() -> assertThat(api.shell("leased", "echo free")).isEqualTo("free\n"));
    }

    @Test
    void aStreamGivesAllOutputAndItsEndKillsTheWork() throws Exception {
        String id = api.create("{}");
        Rest streaming = api.with("Accept", "text/event-stream");
        StringBuilder output = new StringBuilder();
        for (String line : streaming
                .lines("POST", "/sandboxes/" + id + "/code", Json.text(Map.of("code", "print('é' * 500_000)")))
                .filter(line -> line.startsWith("data: "))
                .toList()) {
            output.append(JsonObject.of(Json.parse(line.substring(6))).text("text"));
        }
        assertThat(output.toString().equals("é".repeat(500_000) + "\n")).isTrue();
        try (Stream<String> lines = streaming.lines(
                "POST", "/sandboxes/" + id + "/exec", Json.text(Map.of("command", "echo begun; sleep 987")))) {
            assertThat(lines.anyMatch(line -> line.contains("begun"))).isTrue();
        }
        Eventually.holds(() ->
                assertThat(api.exec(id, "pgrep -x sleep").get("exit_code")).isEqualTo(1));
    }

    @Test
    void aFollowedLogHasBackgroundOutputAndEndsWithItsSandbox() throws Exception {
        String path = "/sandboxes/" + api.create("{}");
        try (Stream<String> log = api.lines("GET", path + "/logs?follow=true", "")) {
            String process = api.post(
                            path + "/exec", "{'command': 'read line; echo got $line >&2', 'background': true}")
                    .json()
                    .text("process");
            api.post(path + "/processes/" + process, "{'action': 'write', 'input': 'it\\n'}")
                    .json();
            Iterator<String> lines = log.iterator();
            while (!lines.next().contains("\"stream\":\"stderr\",\"text\":\"got it\\n\"")) {}
            api.delete(path).json();
            List<String> rest = new ArrayList<>();
            lines.forEachRemaining(rest::add);
            assertThat(rest.getLast()).contains("sandbox.deleted");
        }
    }

    @Test
    void eventsResumeAfterAnIdAndTheAuditLogSaysWhoDidWhat() throws Exception {
        Rest own = api.with("Sandbox-Namespace", "events");
        String id = own.create("{}");
        own.exec(id, "curl -s http://refused.test; curl -s http://api.test; exit 3");
        List<String> events = own.get("/events?follow=false").text().lines().toList();
        assertThat(events)
                .map(line -> JsonObject.of(Json.parse(line)).text("type"))
                .containsExactly("sandbox.created", "sandbox.started", "gateway", "call");
        assertThat(own.get("/events?follow=false&after="
                                + JsonObject.of(Json.parse(events.get(1))).get("id"))
                        .text()
                        .lines())
                .containsExactlyElementsOf(events.subList(2, 4));
        assertThat(Files.readAllLines(folder.resolve("state/audit.log")).stream()
                        .filter(line -> line.contains(id))
                        .collect(Collectors.joining("\n")))
                .contains(
                        "refused.test:80\",\"decision\":\"refused",
                        "api.test:80\",\"decision\":\"allowed",
                        "exit 3\",\"caller\":\"operator\",\"outcome\":\"failed\",\"exit_code\":3");
    }

    @Test
    void aWebhookIsSignedAndTriedAgainAndNeverPrivate() throws Exception {
        BlockingQueue<List<String>> received = new LinkedBlockingQueue<>();
        AtomicInteger tries = new AtomicInteger();
        web.on("/hook", (request, response, body) -> {
            String content = org.eclipse.jetty.io.Content.Source.asString(request);
            response.setStatus(tries.incrementAndGet() == 1 ? 500 : 204);
            received.add(List.of(
                    request.getHeaders().get("webhook-id") + "."
                            + request.getHeaders().get("webhook-timestamp") + "." + content,
                    request.getHeaders().get("webhook-signature")));
        });
        Rest own = api.with("Sandbox-Namespace", "hooks");
        assertThat(own.post("/webhooks", "{'url': 'http://127.0.0.1:" + web.plainPort() + "/hook'}")
                        .refusal())
                .startsWith("403 denied");
        String secret = own.post("/webhooks", "{'url': 'https://api.test/hook', 'events': ['sandbox.started']}")
                .json()
                .text("secret");
        api.create("{}");
        String id = own.create("{}");
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(Base64.getDecoder().decode(secret.substring("whsec_".length())), "HmacSHA256"));
        for (int attempt = 0; attempt < 2; attempt++) {
            List<String> post = received.poll(2, TimeUnit.MINUTES);
            assertThat(post.getFirst()).contains("sandbox.started", id);
            assertThat(post.getLast())
                    .isEqualTo("v1,"
                            + Base64.getEncoder()
                                    .encodeToString(mac.doFinal(post.getFirst().getBytes(UTF_8))));
        }
        assertThat(own.get("/webhooks").text()).contains("api.test").doesNotContain(secret);
        String hook = own.get("/webhooks").json().objects("webhooks").getFirst().text("id");
        assertThat(own.post("/webhooks/" + hook + "/enable", "{}").json().flag("enabled"))
                .isTrue();
    }

    @Test
    @Slow
    void aGibibyteGoesInAndOutOfASmallHeap() throws Exception {
        String path = "/sandboxes/" + api.create("{'name': 'large'}");
        MessageDigest sent = MessageDigest.getInstance("SHA-256");
        byte[] block = new byte[1 << 20];
        new Random(1).nextBytes(block);
        Iterable<byte[]> blocks = () -> IntStream.range(0, 1024)
                .mapToObj(index -> {
                    byte[] numbered =
                            ByteBuffer.wrap(block.clone()).putInt(index).array();
                    sent.update(numbered);
                    return numbered;
                })
                .iterator();
        assertThat(api.send(
                                "PUT",
                                path + "/files?path=large",
                                HttpRequest.BodyPublishers.ofByteArrays(blocks),
                                HttpResponse.BodyHandlers.ofString())
                        .body())
                .contains("\"size\":1073741824");
        MessageDigest received = MessageDigest.getInstance("SHA-256");
        try (InputStream content = new DigestInputStream(
                api.send(
                                "GET",
                                path + "/files?path=large",
                                HttpRequest.BodyPublishers.noBody(),
                                HttpResponse.BodyHandlers.ofInputStream())
                        .body(),
                received)) {
            assertThat(content.transferTo(OutputStream.nullOutputStream())).isEqualTo(1L << 30);
        }
        assertThat(received.digest()).isEqualTo(sent.digest());
        api.delete(path).json();
    }

    @Test
    void anUploadThatBreaksOffLeavesTheOldFile() throws Exception {
        String id = api.create("{}");
        api.shell(id, "echo old > kept");
        try (java.net.Socket socket =
                new java.net.Socket(server.url().getHost(), server.url().getPort())) {
            socket.getOutputStream()
                    .write(("PUT /api/v1/sandboxes/" + id
                                    + "/files?path=kept HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "
                                    + Server.TOKEN + "\r\nContent-Length: 100000000\r\n\r\n")
                            .getBytes(UTF_8));
            // More than the buffers on the way hold, so the sandbox has begun to write when this returns.
            socket.getOutputStream().write(new byte[50_000_000]);
            assertThat(api.shell(id, "ls -A; cat kept")).isEqualTo("kept\nold\n");
            socket.shutdownOutput();
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .doesNotStartWith("HTTP/1.1 2");
        }
        assertThat(api.shell(id, "ls -A; cat kept")).isEqualTo("kept\nold\n");
    }

    @Test
    void prometheusParsesTheMetricsAndASandboxsSeriesGoWithIt() throws Exception {
        String promtool = Runtimes.tool("promtool", "usr/bin/promtool");
        String id = api.create("{}");
        api.python(id, "held = bytearray(b'x') * 200_000_000");
        String metrics = api.get("/../metrics").text();
        Command.Outcome checked = Command.run(new ProcessBuilder(promtool, "check", "metrics"), metrics);
        // Its style check objects to one name, which dashboards rely on.
        assertThat((checked.stdout() + checked.stderr()).lines())
                .singleElement()
                .asString()
                .startsWith("sandbox_count ")
                .contains("\"_count\" suffix");
        assertThat(metrics)
                .contains(
                        "sandbox_count{runtime=\"bubblewrap\"}",
                        "sandbox_pool_depth{",
                        "sandbox_pool_hits_total{",
                        "sandbox_start_seconds_bucket{",
                        "sandbox_call_seconds_bucket{");
        Map<String, Double> own = metrics.lines()
                .filter(line -> line.contains(id))
                .collect(Collectors.toMap(
                        line -> line.replaceFirst("\\{.*", ""), line -> Double.valueOf(line.replaceFirst(".* ", ""))));
        assertThat(own)
                .containsOnlyKeys("sandbox_cpu_usage", "sandbox_memory_bytes", "sandbox_lifetime_seconds")
                .allSatisfy((name, value) -> assertThat(value).isPositive());
        assertThat(own.get("sandbox_memory_bytes")).isBetween(2e8, 4e8);
        api.delete("/sandboxes/" + id).json();
        assertThat(api.get("/../metrics").text()).doesNotContain(id);
    }

    @Test
    void codeInsideFindsTheApiScopedToItself() throws Exception {
        String outsider = api.create("{}");
        String id = api.create("{}");
        String call = "curl -s $SANDBOX_API_URL/api/v1";
        assertThat(api.shell(id, call + "/sandboxes -d '{\"name\": \"made-inside\"}'"))
                .contains("\"parent\":\"" + id);
        assertThat(api.shell(id, call + "/sandboxes"))
                .contains(id, "made-inside")
                .doesNotContain(outsider);
        for (String refused : List.of(
                "/volumes",
                "/images",
                "/events",
                "/webhooks",
                "/drain -X POST",
                "/sandboxes/" + id + "/stop -X POST",
                "/sandboxes/" + id + "/lease -X POST",
                "/sandboxes -d '{\"spec\": {\"storage\": {\"volumes\": [{\"name\": \"v\", \"path\": \"/v\"}]}}}'")) {
            assertThat(api.shell(id, call + refused)).as(refused).contains("\"denied\"");
        }
        assertThat(api.shell(id, call + "/sandboxes -d '{\"spec\": {\"lifecycle\": {\"onExit\": \"preserve\"}}}'"))
                .contains("invalid_argument");
        api.post("/sandboxes/made-inside/lease", "").json();
        assertThat(api.delete("/sandboxes/" + id).refusal()).contains("leased");
        assertThat(api.shell(id, "curl -s $SANDBOX_API_URL/metrics")).contains("not_found");
    }

    @Test
    @Slow
    void noGeneratedRequestMakesTheServerFail() throws Exception {

        String token = Command.launcher(
                        "token",
                        "create",
                        "fuzzer",
                        "--state-dir",
                        folder.resolve("state").toString())
                .stdout()
                .strip();
        Rest fuzzer = api.as(token);
        fuzzer.with("Sandbox-Namespace", "fuzzed").create("{'name': 'target'}");
        // No webhook is registered, since a generated URL could be anybody's. The second run reaches a real sandbox.
        String waiting = "openTerminal|watch|createWebhook";
        schemathesis(token, "", waiting);
        schemathesis(
                token,
                "\"path.sandbox\" = \"target\"\n\"header.Sandbox-Namespace\" = \"fuzzed\"\n",
                waiting + "|lease|deleteSandbox|updateSandbox|createSandbox|exec|runCode|spawnChild");
        assertThat(server.log()).doesNotContain("ERROR");
    }

    private static void schemathesis(String token, String moreParameters, String excluded) throws Exception {
        Path config = Files.writeString(
                folder.resolve("schemathesis.toml"),
                Files.readString(Path.of("src/test/resources/schemathesis.toml")) + moreParameters);
        Command.Outcome run = Command.run(
                new ProcessBuilder(
                                Runtimes.tool("schemathesis", "bin/schemathesis"),
                                "--config-file",
                                config.toString(),
                                "run",
                                server.url() + "/api/v1/openapi.json",
                                "--header",
                                "Authorization: Bearer " + token,
                                "--checks",
                                "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance",
                                "--phases",
                                "coverage,fuzzing",
                                "--seed",
                                "1",
                                "--max-examples",
                                System.getProperty("examples", "5"),
                                "--exclude-operation-id-regex",
                                "^(" + excluded + ")$",
                                "--request-timeout",
                                "120",
                                "--no-color")
                        .directory(folder.toFile()),
                "");
        assertThat(run.exitCode()).as(run.stdout() + run.stderr()).isZero();
        System.out.println(run.stdout()
                .lines()
                .filter(line -> line.matches(".*(generated|Selected|Tested).*"))
                .collect(Collectors.joining("\n")));
    }
}
