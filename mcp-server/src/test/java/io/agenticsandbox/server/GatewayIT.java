package io.agenticsandbox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.StdioClient;
import io.agenticsandbox.server.testing.WebServer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.eclipse.jetty.io.Content;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every allowed name is routed to a server of the test's own on loopback. */
class GatewayIT {
    private static final String SECRET = "real-value-0123456789";

    @TempDir
    Path state;

    @TempDir
    Path files;

    private final BlockingQueue<String> authorizations = new LinkedBlockingQueue<>();
    private WebServer web;

    @BeforeEach
    void serve() throws Exception {
        web = new WebServer(files);
        web.on("/hello", "text/plain", "hello\n".getBytes(UTF_8));
        web.on("/echo", (request, response, body) -> {
            String authorization = request.getHeaders().get("Authorization");
            authorizations.add(authorization);
            body.write((authorization + " " + Content.Source.asString(request)).getBytes(UTF_8));
        });
    }

    @AfterEach
    void stop() throws IOException {
        web.close();
    }

    @OnEveryRuntime
    void packagesComeFromAnAllowedIndexAndFromNowhereElse(String runtime) throws Exception {
        publishPackages();
        try (StdioClient client =
                start(runtime, List.of("index.test"), "--route", "later.test:80=127.0.0.1:" + web.plainPort())) {
            assertThat(client.call(
                                    "run_code",
                                    "code",
                                    "%pip install -q -i https://index.test/simple tiny\nimport tiny; tiny.ANSWER",
                                    "timeout",
                                    600)
                            .text("result"))
                    .isEqualTo("42");
            client.shell("npm install --no-audit --registry https://index.test tiny");
            assertThat(client.call(
                                    "run_code",
                                    "language",
                                    "js",
                                    "code",
                                    "[require('tiny'), await (await fetch('https://index.test/hello')).text()]",
                                    "timeout",
                                    600)
                            .text("result"))
                    .isEqualTo("[ 42, 'hello\\n' ]");

            JsonObject refused = client.call("exec", "command", "curl -sf http://later.test/hello");
            assertThat(refused.get("exit_code")).isEqualTo(22);
            assertThat(refused.strings("notices"))
                    .singleElement()
                    .asString()
                    .contains("agentic-sandbox allow later.test");
            assertThat(Command.launcher("allow", "later.test", "--state-dir", state.toString())
                            .exitCode())
                    .isZero();
            assertThat(client.shell("curl -sf http://later.test/hello")).isEqualTo("hello\n");
            assertThat(Files.readString(state.resolve("audit.log")))
                    .contains(
                            "\"target\":\"later.test:80\",\"decision\":\"refused\"",
                            "\"target\":\"index.test:443\",\"decision\":\"allowed\"");
        }
    }

    @OnEveryRuntime
    void aHostThatMayOnlyBeReadServesPackagesAndTakesNoUpload(String runtime) throws Exception {
        publishPackages();
        Runtimes.require(runtime);
        List<String> flags = web.flags("index.test", "api.test");
        flags.replaceAll(flag ->
                flag.equals("index.test") ? "GET index.test" : flag.equals("api.test") ? "api.test/hello" : flag);
        flags.addAll(List.of("--runtime", runtime, "--pool", "0"));
        try (StdioClient client = new StdioClient(state, Map.of(), flags.toArray(String[]::new))) {
            assertThat(
                            client.shell(
                                    "pip install -q -i https://index.test/simple tiny && python3 -c 'import tiny; print(tiny.ANSWER)'"))
                    .isEqualTo("42\n");
            assertThat(client.shell("curl -sS -d x https://api.test/hello")).isEqualTo("hello\n");
            for (String request : List.of(
                    "-d data https://index.test/echo",
                    "-d data http://index.test/echo",
                    "--noproxy '*' -T /etc/hosts https://index.test/echo",
                    "-x $SOCKS_PROXY -d data https://index.test/echo",
                    "-X GET -d data https://index.test/echo",
                    "-H 'X-HTTP-Method-Override: PUT' https://index.test/echo",
                    "https://index.test/echo?_method=DELETE",
                    "https://api.test/echo",
                    "--path-as-is https://api.test/hello/../echo")) {
                JsonObject refused =
                        client.call("exec", "command", "curl -sf -H 'Authorization: x' " + request, "timeout", 600);
                assertThat(refused.get("exit_code")).as(request).isEqualTo(22);
                assertThat(refused.strings("notices"))
                        .as(request)
                        .singleElement()
                        .asString()
                        .startsWith("The network refused a ");
            }
            assertThat(authorizations).isEmpty();
            assertThat(client.refusal("spawn_child", "allowed_hosts", List.of("index.test")))
                    .startsWith("denied");
            client.call("create_sandbox", "name", "narrow", "allowed_hosts", List.of("GET index.test/simple/*"));
            assertThat(client.call(
                                    "exec",
                                    "sandbox",
                                    "narrow",
                                    "command",
                                    "for path in simple/tiny/ hello; do curl -so /dev/null -w '%{http_code} ' https://index.test/$path; done",
                                    "timeout",
                                    600)
                            .text("stdout"))
                    .isEqualTo("200 403 ");
        }
    }

    @Test
    void aTenantsSecretIsWriteOnlyEncryptedAndBoundToItsHosts() throws Exception {
        Runtimes.require("bubblewrap");
        List<String> flags = web.flags("api.test", "other.test");
        flags.addAll(List.of("--runtime", "bubblewrap", "--pool", "0"));
        String send = "curl -sS -H \"Authorization: $OWN\" https://";
        try (Server server = Server.http(state, flags.toArray(String[]::new))) {
            Rest api = Rest.of(server);
            ProcessBuilder set = new ProcessBuilder(
                    Command.LAUNCHER, "secret", "set", "OWN", "--host", "api.test", "--state-dir", state.toString());
            set.environment().put("AGENTIC_SANDBOX_TOKEN", Server.TOKEN);
            assertThat(Command.run(set, SECRET + "\r\n").stdout()).startsWith("OWN is stored");
            api.create("{'name': 'user'}");
            assertThat(api.shell("user", send + "api.test/echo; env")
                            + api.get("/secrets").text()
                            + server.log())
                    .contains("OWN=placeholder-", "api.test")
                    .doesNotContain(SECRET);
            assertThat(authorizations.take()).isEqualTo(SECRET);
            api.shell("user", send + "other.test/echo");
            assertThat(authorizations.take()).startsWith("placeholder-");

            Rest stranger = api.as(Command.launcher("token", "create", "stranger", "--state-dir", state.toString())
                    .stdout()
                    .strip());
            for (Rest other : List.of(stranger, api.with("Sandbox-Namespace", "other"))) {
                other.shell(
                        other.create("{}"),
                        "test -z \"$OWN\" && OWN=" + api.shell("user", "printf %s $OWN") + "; " + send
                                + "api.test/echo");
                assertThat(authorizations.take()).startsWith("placeholder-");
            }
            assertThat(api.shell(api.create("{'spec': {'capabilities': []}}"), "echo $OWN"))
                    .isBlank();
            assertThat(api.shell(api.create("{'spec': {'capabilities': ['own_secret:OWN']}}"), "echo $OWN"))
                    .startsWith("placeholder-");
        }
        assertThat(Command.run("grep", "-rl", SECRET, state.toString()).stdout())
                .isEmpty();
        try (Server server = Server.http(state, flags.toArray(String[]::new))) {
            Rest api = Rest.of(server);
            api.shell("user", send + "api.test/echo");
            api.send("PUT", "/secrets/OWN", "{\"value\": \"rotated\", \"hosts\": [\"api.test\"]}")
                    .json();
            api.shell("user", send + "api.test/echo");
            Files.writeString(state.resolve("secrets.key"), "another key of thirty-two characters");
            assertThat(api.exec("user", send + "api.test/echo")
                            .strings("notices")
                            .toString())
                    .contains("cannot be decrypted");
            api.delete("/secrets/OWN").json();
            api.shell("user", send + "api.test/echo");
            assertThat(List.copyOf(authorizations))
                    .map(value -> value.replaceFirst("^placeholder-.*", "placeholder"))
                    .containsExactly(SECRET, "rotated", "placeholder");
        }
    }

    @Test
    void everyWayOutLeadsThroughTheSameRules() throws Exception {
        try (ServerSocket database = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                StdioClient client = start(
                        "bubblewrap",
                        List.of("index.test"),
                        "--allow-host",
                        "db.test:5432",
                        "--route",
                        "db.test:5432=127.0.0.1:" + database.getLocalPort())) {
            for (String way : List.of("", "--proxytunnel", "-x $SOCKS_PROXY", "--noproxy '*'")) {
                assertThat(client.shell("curl -sSf " + way + " http://index.test/hello https://index.test/hello"))
                        .as(way)
                        .isEqualTo("hello\nhello\n");
                assertThat(client.call("exec", "command", "curl -sf " + way + " https://other.test/hello")
                                .toString())
                        .as(way)
                        .contains("refused other.test")
                        .doesNotContain("hello");
            }
            assertThat(client.call(
                                    "exec",
                                    "command",
                                    "curl -s --connect-to other.test:443:index.test:443 https://other.test/hello")
                            .toString())
                    .contains("did not name that host in TLS");

            Client.Pending greeting = client.begin("exec", "command", "head -1 < /dev/tcp/db.test/5432");
            try (Socket connection = database.accept()) {
                connection.getOutputStream().write("the server speaks first\n".getBytes(UTF_8));
                assertThat(greeting.reply().fields().text("stdout")).isEqualTo("the server speaks first\n");
            }
            client.call("create_sandbox", "name", "narrow", "allowed_hosts", List.of());
            assertThat(client.call("exec", "sandbox", "narrow", "command", "curl -s https://index.test/hello")
                            .toString())
                    .contains("without the right");
        }
    }

    @OnEveryRuntime
    void aSecretReachesItsHostAndIsNowhereInTheSandbox(String runtime) throws Exception {
        try (StdioClient client = start(runtime, List.of("api.test", "other.test"), "--secret", "API_KEY@api.test")) {
            String placeholder = client.shell("printf %s $API_KEY");
            assertThat(
                            client.python(
                                    "import os, urllib.request as web\nweb.urlopen(web.Request('https://api.test/echo', b'body', {'Authorization': 'Bearer ' + os.environ['API_KEY']})).read()"))
                    .isEqualTo("b'Bearer " + "*".repeat(SECRET.length()) + " body'");
            assertThat(authorizations.take()).isEqualTo("Bearer " + SECRET);

            assertThat(client.shell("curl -sS -u ada:$API_KEY -d $API_KEY https://api.test/echo"))
                    .matches("Basic \\*+ " + placeholder);
            assertThat(authorizations.take())
                    .isEqualTo("Basic " + Base64.getEncoder().encodeToString(("ada:" + SECRET).getBytes(UTF_8)));

            client.shell("curl -sS -H \"Authorization: $API_KEY\" https://other.test/echo");
            assertThat(authorizations.take()).isEqualTo(placeholder);
            assertThat(client.shell(
                            "curl -s -H \"Authorization: $API_KEY\" -H 'Host: other.test' https://api.test/echo"))
                    .contains("named another host");
            assertThat(authorizations).isEmpty();

            // The pattern is spelt so that the search cannot find its own command line.
            String search =
                    "grep -rsla 'real-valu[e]' /workspace ~ /tmp /dev/shm /proc/[0-9]*/environ /proc/[0-9]*/cmdline -D skip || true";
            assertThat(client.shell(search)).isEmpty();
            assertThat(client.shell("echo real-val''ue > planted; " + search)).isEqualTo("/workspace/planted\n");
            assertThat(client.server().log() + Files.readString(state.resolve("audit.log")))
                    .contains("API_KEY@api.test")
                    .doesNotContain(SECRET);
        }
    }

    @Test
    void aSecretGoesToNoServerThatCannotProveItsName() throws Exception {
        try (StdioClient client = start("bubblewrap", List.of("impostor.test"), "--secret", "API_KEY@impostor.test")) {
            assertThat(client.shell("curl -s -H \"Authorization: $API_KEY\" https://impostor.test/echo"))
                    .contains("TLS to impostor.test failed");
            assertThat(authorizations).isEmpty();
        }
    }

    @Test
    void answersStreamThroughTheSecretsPath() throws Exception {
        CountDownLatch heard = new CountDownLatch(1);
        web.on("/events", (request, response, body) -> {
            body.write("first\n".getBytes(UTF_8));
            heard.await();
            body.write("second\n".getBytes(UTF_8));
        });
        try (StdioClient client = start("bubblewrap", List.of("api.test"), "--secret", "API_KEY@api.test")) {
            String curl = client.call("exec", "command", "curl -sN https://api.test/events", "background", true)
                    .text("process");
            assertThat(client.call("process", "action", "read", "process", curl, "until", "first\n")
                            .text("stdout"))
                    .isEqualTo("first\n");
            heard.countDown();
            assertThat(client.call("process", "action", "wait", "process", curl).text("stdout"))
                    .isEqualTo("second\n");
        }
    }

    @Test
    void aFloodOfStalledConnectionsHarmsNoOtherSandbox() throws Exception {
        try (ServerSocket stalled = new ServerSocket(0, 500, InetAddress.getLoopbackAddress());
                StdioClient client = start(
                        "bubblewrap",
                        List.of("index.test"),
                        "--allow-host",
                        "slow.test",
                        "--route",
                        "slow.test:80=127.0.0.1:" + stalled.getLocalPort())) {
            JsonObject flood = client.call("run_code", "timeout", 600, "code", """
                    import socket
                    held = [socket.create_connection(('127.0.0.1', 3128)) for _ in range(3000)]
                    for number, one in enumerate(held):
                        one.send(b'GET http://slow.test/ HTTP/1.1\\r\\n\\r\\n' if number % 2 else b'\\0 nonsense')""");
            Eventually.holds(() -> assertThat(flood + " " + client.call("exec", "command", "true"))
                    .contains("limit of 128 open connections"));

            assertThat(client.call("exec", "sandbox", "neighbour", "command", "curl -s https://index.test/hello")
                            .text("stdout"))
                    .isEqualTo("hello\n");
            assertThat(client.python("len(held)")).isEqualTo("3000");
        }
    }

    @OnEveryRuntime
    void anExposedPortServesHttpAndWebSocketToWhoeverHasTheUrl(String runtime) throws Exception {
        Files.writeString(
                files.resolve("spec.yaml"),
                "apiVersion: v1\nkind: AgentSandbox\nspec: {network: {ingress: [{port: 8080}]}}");
        try (StdioClient client = start(runtime, List.of(), "--spec", files + "/spec.yaml");
                HttpClient http = HttpClient.newBuilder()
                        .proxy(HttpClient.Builder.NO_PROXY)
                        .build()) {
            JsonObject started = client.call("run_code", "language", "js", "timeout", 600, "code", """
                    const server = require('http').createServer((request, response) => response.end(request.url + ' ' + request.headers.cookie));
                    server.on('upgrade', (request, socket) => {
                      const key = require('crypto').createHash('sha1').update(request.headers['sec-websocket-key'] + '258EAFA5-E914-47DA-95CA-C5AB0DC85B11');
                      socket.write(`HTTP/1.1 101 Switching\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\nSec-WebSocket-Accept: ${key.digest('base64')}\\r\\n\\r\\n`);
                      socket.on('error', () => {}).once('data', (frame) => socket.write(Buffer.from([0x81, 1, frame[6] ^ frame[2]])));
                    });
                    await new Promise((listening) => server.listen(8080, listening))""");
            URI url = URI.create(client.call("expose_port", "port", 8080).text("url"));
            assertThat(started.toString()).contains(url.toString());

            HttpResponse<String> page = get(http, url.resolve("page?a=1"));
            String cookie =
                    page.headers().firstValue("Set-Cookie").orElseThrow().replaceFirst(";.*", "");
            assertThat(page.body()).isEqualTo("/page?a=1 undefined");
            assertThat(get(http, url.resolve("/app.js"), "Cookie", cookie + "; own=1")
                            .body())
                    .isEqualTo("/app.js own=1");
            assertThat(get(http, url.resolve("/app.js"), "Cookie", cookie, "Sec-Fetch-Site", "same-site")
                            .statusCode())
                    .as("another sandbox's page")
                    .isEqualTo(404);
            assertThat(get(http, url.resolve("/" + "0".repeat(32) + "/")).statusCode())
                    .isEqualTo(404);
            assertThat(get(http, url, "Sec-Fetch-Mode", "navigate").headers().firstValue("Location"))
                    .contains("/");
            assertThat(get(
                                    http,
                                    URI.create(client.call("expose_port", "port", 9)
                                            .text("url")))
                            .statusCode())
                    .isEqualTo(502);

            CompletableFuture<String> echo = new CompletableFuture<>();
            WebSocket socket = http.newWebSocketBuilder()
                    .buildAsync(URI.create(url.toString().replace("http:", "ws:")), new WebSocket.Listener() {
                        @Override
                        public CompletionStage<?> onText(WebSocket from, CharSequence text, boolean last) {
                            echo.complete(text.toString());
                            return echo;
                        }
                    })
                    .get();
            socket.sendText("x", true).get();
            assertThat(echo.get(1, TimeUnit.MINUTES)).isEqualTo("x");
            socket.abort();

            client.call("delete_sandbox");
            Eventually.holds(() -> assertThatThrownBy(() -> get(http, url)).isInstanceOf(IOException.class));
        }
    }

    @Test
    void theHostModeNeedsTheOperatorAndDockerAndWarns() throws Exception {
        String spec = Files.writeString(
                        files.resolve("spec.yaml"), "apiVersion: v1\nkind: AgentSandbox\nspec: {network: {mode: host}}")
                .toString();
        assertThat(Command.launcher("stdio", "--spec", spec).stderr())
                .startsWith("denied: ")
                .contains("--allow-network-mode host");
        try (StdioClient client = start("bubblewrap", List.of(), "--spec", spec, "--allow-network-mode", "host")) {
            assertThat(client.refusal("exec", "command", "true")).startsWith("unsupported: ");
        }
        try (StdioClient client = start("docker", List.of(), "--spec", spec, "--allow-network-mode", "host")) {
            JsonObject result = client.call("exec", "command", "readlink /proc/self/ns/net; env | grep -ci proxy");
            assertThat(result.toString()).contains("bypasses the gateway");
            assertThat(result.text("stdout")).endsWith("\n0\n");
            assertThat(client.call("exec", "command", "readlink /proc/self/ns/net; echo 0", "sandbox", "other")
                            .text("stdout"))
                    .as("one network for both")
                    .isEqualTo(result.text("stdout"));
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "--allow-host=https://pypi.org/simple",
                "--allow-host=*",
                "--allow-host=@pyton",
                "--route=a.test=127.0.0.1:1",
                "--secret=UNSET_VARIABLE@a.test"
            })
    void aMalformedSettingIsRefusedAtStart(String flag) throws Exception {
        Command.Outcome outcome = Command.launcher("stdio", flag, "--state-dir", state.toString());
        assertThat(outcome.exitCode()).isPositive();
        assertThat(outcome.stderr()).startsWith("invalid_argument: ");
    }

    private StdioClient start(String runtime, List<String> names, String... more) throws Exception {
        Runtimes.require(runtime);
        List<String> flags = web.flags(names.toArray(String[]::new));
        flags.addAll(List.of("--runtime", runtime, "--pool", "0"));
        flags.addAll(List.of(more));
        return new StdioClient(state, Map.of("API_KEY", SECRET), flags.toArray(String[]::new));
    }

    private static HttpResponse<String> get(HttpClient http, URI url, String... headers) throws Exception {
        HttpRequest.Builder request = HttpRequest.newBuilder(url);
        return http.send(
                (headers.length == 0 ? request : request.headers(headers)).build(),
                HttpResponse.BodyHandlers.ofString());
    }

    private void publishPackages() throws Exception {
        ByteArrayOutputStream wheel = new ByteArrayOutputStream();
        try (ZipOutputStream zip = new ZipOutputStream(wheel)) {
            for (Map.Entry<String, String> file : Map.of(
                            "tiny.py", "ANSWER = 42",
                            "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n",
                            "tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                            "tiny-1.dist-info/RECORD", "")
                    .entrySet()) {
                zip.putNextEntry(new ZipEntry(file.getKey()));
                zip.write(file.getValue().getBytes(UTF_8));
            }
        }
        web.on("/simple/tiny/", "text/html", "<a href='/tiny-1-py3-none-any.whl'>tiny</a>".getBytes(UTF_8));
        web.on("/tiny-1-py3-none-any.whl", "application/zip", wheel.toByteArray());
        Command.run(
                new ProcessBuilder("sh", "-e").directory(files.toFile()),
                "mkdir package; echo '{\"name\":\"tiny\",\"version\":\"1.0.0\"}' > package/package.json; echo 'module.exports = 42' > package/index.js; tar czf tiny.tgz package");
        web.on("/tiny.tgz", "application/gzip", Files.readAllBytes(files.resolve("tiny.tgz")));
        web.on("/tiny", "application/json", """
                {"name": "tiny", "dist-tags": {"latest": "1.0.0"},
                 "versions": {"1.0.0": {"name": "tiny", "version": "1.0.0", "dist": {"tarball": "https://index.test/tiny.tgz"}}}}""".getBytes(UTF_8));
    }
}
