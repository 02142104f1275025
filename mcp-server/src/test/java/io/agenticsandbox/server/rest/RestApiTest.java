package io.agenticsandbox.server.rest;

import static io.agenticsandbox.server.testing.InProcessServer.nextData;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.FilePage;
import io.agenticsandbox.FileWrite;
import io.agenticsandbox.ImageRecipe;
import io.agenticsandbox.Images;
import io.agenticsandbox.Lease;
import io.agenticsandbox.RuntimeKind;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.Usage;
import io.agenticsandbox.VolumeMount;
import io.agenticsandbox.Volumes;
import io.agenticsandbox.Work;
import io.agenticsandbox.WrittenFile;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.FakeSandboxes;
import io.agenticsandbox.server.testing.InProcessServer;
import java.io.BufferedReader;
import java.net.URI;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Clients compare and hash responses, so their bytes are checked: the keys' order, the numbers' form, the escapes. */
@Timeout(60)
class RestApiTest {
    private static final Instant TIME = Instant.parse("2030-01-31T12:00:00.123456Z");
    private static final String PLAIN = """
            {"id":"sb_1","state":"running","runtime":"docker","isolation":"container",\
            "created_at":"1970-01-01T00:00:00Z","image":"base","vcpu":2,"memory_bytes":1024,"disk_bytes":2048,\
            "labels":{},"allowed_hosts":[],"capabilities":[],"ports":{},"volumes":[],"on_exit":"cleanup","durable":false}""";

    @RegisterExtension
    final InProcessServer server = new InProcessServer();

    private final FakeSandboxes fake = server.fake;

    @Test
    void aSandboxLeavesOutWhatItLacks() throws Exception {
        fake.gives("Session.launch", FakeSandboxes.info(FakeSandboxes.ID));

        HttpResponse<String> created =
                server.send("POST", "/api/v1/sandboxes", "{\"name\":\"a\"}", "Idempotency-Key", "k");

        assertThat(created.statusCode()).isEqualTo(201);
        assertThat(created.headers().firstValue("Location")).contains("/api/v1/sandboxes/sb_1");
        assertThat(created.body()).isEqualTo(PLAIN + "\n");
        assertThat(fake.callsOf("Session.launch").getFirst().get(1)).isEqualTo(Optional.of("k"));
    }

    @Test
    void aSandboxWithEveryField() throws Exception {
        fake.gives(
                "Controls.info",
                new SandboxInfo(
                        "sb_2",
                        Optional.of("b"),
                        SandboxInfo.State.FAILED,
                        RuntimeKind.QEMU,
                        Optional.of("sb_1"),
                        "base",
                        1,
                        5L << 30,
                        6L << 30,
                        Map.of("zLast", "é😀\n", "aFirst", ""),
                        TIME,
                        List.of("a.test"),
                        List.of("git"),
                        Map.of(80, URI.create("http://a.test/x")),
                        "ns",
                        Optional.of("why"),
                        List.of(VolumeMount.of("v", "/v").withSizeBytes(9L).withReadOnly(true)),
                        Optional.of(Duration.ofDays(365)),
                        Optional.of(Duration.ofMillis(1500)),
                        true,
                        true,
                        Optional.of(TIME)));

        assertThat(ok("GET", "/sandboxes/b", "")).isEqualTo("""
                {"id":"sb_2","name":"b","state":"failed","error":"why","runtime":"qemu","isolation":"vm",\
                "created_at":"2030-01-31T12:00:00.123Z","parent":"sb_1","namespace":"ns","image":"base","vcpu":1,\
                "memory_bytes":5368709120,"disk_bytes":6442450944,"labels":{"aFirst":"","zLast":"é\\uD83D\\uDE00\\n"},\
                "allowed_hosts":["a.test"],"capabilities":["git"],"ports":{"80":"http://a.test/x"},\
                "volumes":[{"name":"v","path":"/v","size_bytes":9,"mode":"ro"}],"timeout":3.1536E7,"idle_timeout":1.5,\
                "on_exit":"preserve","durable":true,"leased_until":"2030-01-31T12:00:00.123456Z"}""");
        assertThat(ok("GET", "/sandboxes/b/ports", ""))
                .isEqualTo("{\"ports\":[{\"port\":80,\"url\":\"http://a.test/x\"}]}");
    }

    @Test
    void theSmallRoutesOfASandbox() throws Exception {
        fake.gives("Controls.usage", Optional.of(new Usage(Duration.ofSeconds(2), 7)));
        fake.gives("Controls.lease", new Lease("t", Instant.EPOCH));
        fake.gives("Controls.await", FakeSandboxes.info(FakeSandboxes.ID));
        fake.gives("Sandbox.expose", URI.create("http://a.test/"));

        assertThat(ok("GET", "/sandboxes/a/usage", "")).isEqualTo("{\"cpu_seconds\":2.0,\"memory_bytes\":7}");
        assertThat(ok("POST", "/sandboxes/a/lease", "{\"ttl\":90}"))
                .isEqualTo("{\"lease\":\"t\",\"expires_at\":\"1970-01-01T00:00:00Z\"}");
        assertThat(ok("GET", "/sandboxes/a/wait?state=stopped&timeout=2m", ""))
                .isEqualTo("{\"state\":\"running\",\"ready\":false}");
        assertThat(ok("POST", "/sandboxes/a/ports", "{\"port\":\"81\"}"))
                .isEqualTo("{\"port\":81,\"url\":\"http://a.test/\"}");
        assertThat(fake.callsOf("Controls.lease")).containsExactly(List.of(Duration.ofSeconds(90)));
        assertThat(fake.callsOf("Controls.await"))
                .containsExactly(List.of(SandboxInfo.State.STOPPED, Duration.ofMinutes(2)));
    }

    @Test
    void anUpdatePassesLabelsAndTimeoutsTogether() throws Exception {
        ok("PATCH", "/sandboxes/a", "{\"labels\":{\"myKey\":1},\"timeout\":\"1h\",\"idle_timeout\":30}");

        assertThat(fake.callsOf("Controls.update").getFirst().getFirst())
                .usingRecursiveComparison()
                .isEqualTo(SandboxOptions.defaults()
                        .withLabels(Map.of("myKey", "1"))
                        .withTimeout(Duration.ofHours(1))
                        .withIdleTimeout(Duration.ofSeconds(30)));
    }

    @Test
    void anUpdateWithoutLabelsWritesNone() throws Exception {
        fake.gives("Controls.setTimeouts", true);

        ok("PATCH", "/sandboxes/a", "{\"idle_timeout\":30}");

        assertThat(fake.callsOf("Controls.update")).isEmpty();
        assertThat(fake.callsOf("Controls.setTimeouts").getFirst().getFirst())
                .usingRecursiveComparison()
                .isEqualTo(SandboxOptions.defaults().withIdleTimeout(Duration.ofSeconds(30)));
    }

    @Test
    void theServerAndItsDrain() throws Exception {
        fake.gives("Sandboxes.tenantOf", Tenant.named("acme"));
        fake.gives("Sandboxes.isDraining", false);
        fake.gives("Sandboxes.awaitCalls", 3);

        assertThat(ok("GET", "/server", ""))
                .matches("\\{\"version\":\"[^\"]+\",\"tenant\":\"acme\",\"draining\":false}");
        assertThat(ok("POST", "/drain?timeout=5", "")).isEqualTo("{\"draining\":true,\"calls\":3}");
        assertThat(fake.callsOf("Sandboxes.awaitCalls")).containsExactly(List.of(Duration.ofSeconds(5)));
    }

    @Test
    void files() throws Exception {
        fake.gives("Sandbox.upload", new WrittenFile("/workspace/a", 2));
        fake.gives("Sandbox.unpack", "/workspace/d");
        fake.gives("Sandbox.read", new FilePage.Folder(List.of(new FilePage.Entry("a", "file", 2)), Optional.of(2L)));

        assertThat(ok("PUT", "/sandboxes/a/files?path=a&append&mode=755", "hi"))
                .isEqualTo("{\"path\":\"/workspace/a\",\"size\":2}");
        assertThat(ok("PUT", "/sandboxes/a/files?path=d", "", "Content-Type", "application/x-tar"))
                .isEqualTo("{\"path\":\"/workspace/d\"}");
        assertThat(ok("GET", "/sandboxes/a/entries?path=d&offset=1", ""))
                .isEqualTo("{\"entries\":[{\"name\":\"a\",\"type\":\"file\",\"size\":2}],\"next_offset\":2}");
        assertThat(fake.callsOf("Sandbox.upload").getFirst().getFirst())
                .usingRecursiveComparison()
                .isEqualTo(FileWrite.to("a").appending(true).withMode(0755));
    }

    @Test
    void volumesAndImages() throws Exception {
        fake.gives("Volumes.create", new Volumes.Info("v", 9, true, Instant.EPOCH));
        fake.gives(
                "Images.build",
                new Images.Info("i", "base", 6, Images.State.BUILDING, Optional.empty(), Instant.EPOCH));

        assertThat(ok("POST", "/volumes", "{\"name\":\"v\",\"size\":\"1G\",\"mode\":\"ro\"}"))
                .isEqualTo("{\"name\":\"v\",\"size_bytes\":9,\"mode\":\"ro\",\"created_at\":\"1970-01-01T00:00:00Z\"}");
        assertThat(ok("POST", "/images", """
                {"base":"b","steps":[{"apt":["a"]},{"pip":"p"},{"npm":["n"]},{"run":"r"},{"env":{"myName":"v"}},
                 {"copy":{"path":"/c","content":"aGk=","encoding":"base64","mode":"600"}}]}"""))
                .isEqualTo(
                        "{\"id\":\"i\",\"base\":\"base\",\"steps\":6,\"state\":\"building\",\"created_at\":\"1970-01-01T00:00:00Z\"}");
        assertThat(fake.callsOf("Volumes.create")).containsExactly(List.of(Optional.of("v"), 1L << 30, true));
        assertThat(fake.callsOf("Images.build").getFirst().getFirst())
                .usingRecursiveComparison()
                .isEqualTo(ImageRecipe.from("b")
                        .apt(List.of("a"))
                        .pip(List.of("p"))
                        .npm(List.of("n"))
                        .run("r")
                        .env(Map.of("myName", "v"))
                        .copy("/c", "hi".getBytes(UTF_8), 0600));
    }

    @Test
    void aStreamSendsWholeCharactersAndThenTheResult() throws Exception {
        fake.on("Sandbox.run", arguments -> {
            Work.OutputListener listener =
                    ((Work) arguments.getFirst()).listener().orElseThrow();
            listener.onOutput(new byte[] {'a', (byte) 0xc3}, false);
            listener.onOutput(new byte[] {(byte) 0xa9}, false);
            return FakeSandboxes.result("");
        });

        assertThat(ok("POST", "/sandboxes/a/exec", "{\"command\":\"x\"}", "Accept", "text/event-stream")
                        .replace(": alive\n\n", ""))
                .startsWith(
                        "event: stdout\ndata: {\"text\":\"a\"}\n\nevent: stdout\ndata: {\"text\":\"é\"}\n\nevent: result\n")
                .contains("\"exit_code\":0");
    }

    @Test
    void aTerminalEchoesWhatIsTyped() throws Exception {
        fake.on("Sandbox.shell", arguments -> {
            Terminal terminal = (Terminal) arguments.getFirst();
            terminal.screen().write(terminal.keys().readNBytes(2));
            return terminal.size().rows() + terminal.size().columns();
        });
        try (BufferedReader events = server.stream("POST", "/api/v1/sandboxes/a/terminals", "{\"rows\":30}")) {
            String id = JsonObject.of(Json.parse(nextData(events))).text("terminal");
            ok("POST", "/sandboxes/a/terminals/" + id, "{\"input\":\"hi\",\"columns\":100}");

            assertThat(nextData(events)).isEqualTo("{\"data\":\"aGk=\"}");
            assertThat(nextData(events)).isEqualTo("{\"exit_code\":130}");
        }
    }

    @Test
    void aChildsNullListsOfRightsGrantNothing() throws Exception {
        fake.on("Sandbox.fork", arguments -> {
            throw new SandboxException(ErrorCode.CONFLICT, "The options are enough.");
        });

        server.send(
                "POST", "/api/v1/sandboxes/a/children", "{\"capabilities\":null,\"allowed_hosts\":null,\"name\":null}");

        SandboxOptions options =
                (SandboxOptions) fake.callsOf("Sandbox.fork").getFirst().getFirst();
        assertThat(options.capabilities()).contains(List.of());
        assertThat(options.allowedHosts()).contains(List.of());
        assertThat(options.name()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "GET|/nothing|''|404|not_found|no such route",
                "PUT|/sandboxes|''|405|unsupported|POST, GET",
                "PATCH|/sandboxes/a|{|400|invalid_argument|not valid JSON",
                "PATCH|/sandboxes/a|{\"lables\":{}}|400|invalid_argument|Did you mean labels?",
                "GET|/sandboxes/a/wait?timeout=2h|''|400|invalid_argument|1h at most",
                "GET|/sandboxes/a/files?path=caf%E9|''|400|invalid_argument|not valid UTF-8",
                "POST|/images|{\"steps\":[{\"run\":\"a\",\"apt\":[\"b\"]}]}|400|invalid_argument|exactly one",
                "POST|/images|{\"steps\":[{}]}|400|invalid_argument|exactly one",
                "GET|/sandboxes?limit=0|''|400|invalid_argument|limit must be at least 1",
                "GET|/sandboxes?limit=few|''|400|invalid_argument|limit must be a whole number",
                "POST|/drain?namespace=a|''|403|denied|operator",
                "GET|/volumes|''|500|internal|its log has the cause"
            })
    void aRefusalHasAStatusACodeAndAdvice(
            String method, String path, String body, int status, String code, String advice) throws Exception {
        HttpResponse<String> response = server.send(method, "/api/v1" + path, body);

        JsonObject error = JsonObject.of(Json.parse(response.body())).object("error");
        assertThat(error.text("message")).contains(advice);
        assertThat(error.text("code")).isEqualTo(code);
        assertThat(response.statusCode()).isEqualTo(status);
    }

    /** The body of a success, without its last line break. */
    private String ok(String method, String path, String body, String... headers) throws Exception {
        HttpResponse<String> response = server.send(method, "/api/v1" + path, body, headers);
        assertThat(response.statusCode()).as(response.body()).isBetween(200, 299);
        return response.body().stripTrailing();
    }
}
