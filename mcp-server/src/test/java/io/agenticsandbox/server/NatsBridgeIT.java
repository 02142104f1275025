package io.agenticsandbox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.ContainerServer;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.StdioClient;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** nats-py inside sandboxes, and nats-server outside. */
class NatsBridgeIT {
    private static final Path NATS_SERVER = Path.of("/usr/sbin/nats-server");
    private static final String SECRET = "walnut-" + UUID.randomUUID();

    /** The loop runs only within run(), so what arrives between two calls waits in the socket. */
    private static final String PRELUDE = """
            import asyncio, os, socket, sys
            sys.path.insert(0, '/mnt/python')
            import nats
            run = asyncio.new_event_loop().run_until_complete

            def connect():
                return run(nats.connect(os.environ['NATS_URL'], connect_timeout=120, allow_reconnect=False))

            def listen(connection, subject, **options):
                subscription = run(connection.subscribe(subject, **options))
                settle(connection)
                return subscription

            def settle(connection):
                # nats-py's first PING can overtake what it has buffered.
                run(connection.flush()); run(connection.flush())

            def take(subscription):
                return run(subscription.next_msg(60))

            def converse(text):
                with socket.create_connection(('127.0.0.1', 3131), 60) as raw:
                    raw.sendall(text.replace('~', '\\r\\n').encode())
                    raw.shutdown(socket.SHUT_WR)
                    return raw.makefile().read().replace('\\n', '~').split('~', 1)[1]
            """;

    private static Path library;
    private static ContainerServer nats;

    @TempDir
    Path state;

    @TempDir
    Path host;

    @BeforeAll
    static void startNats() throws Exception {
        if (!Files.isExecutable(NATS_SERVER)) {
            Runtimes.skipOutsideCi(NATS_SERVER + " is not installed");
        }
        Command.Outcome install = Command.run(
                Command.CHECKOUT.resolve("build-support/install-tools").toString(), "nats");
        if (install.exitCode() != 0) {
            Runtimes.skipOutsideCi(
                    "nats-py cannot be installed: " + install.stderr().strip());
        }
        String python = Command.CHECKOUT.resolve(".tools/nats/bin/python").toString();
        library = Path.of(Command.run(python, "-c", "import site; print(site.getsitepackages()[0])")
                .stdout()
                .strip());
        nats = ContainerServer.start(
                NATS_SERVER,
                List.of("--addr", "127.0.0.1", "--jetstream", "--user", "agents", "--pass", SECRET),
                Map.of(),
                4222);
    }

    @AfterAll
    static void stopNats() throws IOException {
        if (nats != null) {
            nats.close();
        }
    }

    @OnEveryRuntime
    void aParentAndItsChildTalkAndAnotherFamilyHearsNothing(String runtime) throws Exception {
        try (StdioClient client = serverOn(runtime, withPassword(), SECRET)) {
            python(client, "stranger", PRELUDE + "nc = connect(); everything = listen(nc, '>')");
            python(client, "parent", PRELUDE + "nc = connect(); jobs = listen(nc, 'jobs.*', queue='workers')");
            client.call("spawn_child", "sandbox", "parent", "name", "child", "inherit", "none");
            python(client, "child", PRELUDE + "nc = connect()");

            python(client, "child", """
                    answer = listen(nc, 'answers')
                    run(nc.publish('jobs.reverse', bytes(range(256)) * 4000, reply='answers', headers={'Colour': 'red'})); settle(nc)""");
            assertThat(python(client, "parent", """
                    job = take(jobs); run(job.respond(job.data[::-1])); settle(nc)
                    job.subject, job.reply, job.headers""")).isEqualTo("('jobs.reverse', 'answers', {'Colour': 'red'})");
            assertThat(python(client, "child", "take(answer).data == (bytes(range(256)) * 4000)[::-1]"))
                    .isEqualTo("True");

            assertThat(python(client, "stranger", "run(nc.publish('jobs.own', b'')); take(everything).subject"))
                    .as("the first that it hears is its own")
                    .isEqualTo("'jobs.own'");
            assertThat(python(client, "parent", "run(nc.publish('jobs.last', b'')); take(jobs).subject"))
                    .isEqualTo("'jobs.last'");
            assertThat(client.call(
                                    "run_code",
                                    "sandbox",
                                    "child",
                                    "code",
                                    "run(nc.request('$JS.API.INFO', timeout=60))")
                            .toString())
                    .contains("NoRespondersError");

            String visible = python(client, "parent", "str(nc._server_info)")
                    + client.call(
                                    "exec",
                                    "sandbox",
                                    "parent",
                                    "command",
                                    "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' '\\n' | sort -u")
                            .text("stdout");
            assertThat(visible).contains("max_payload", "NATS_URL=").doesNotContain(SECRET);
            client.call("exec", "sandbox", "parent", "command", "echo walnut-decoy > /tmp/decoy");
            assertThat(client.call(
                                    "exec",
                                    "sandbox",
                                    "parent",
                                    "command",
                                    "grep -rshoa -D skip 'walnut-[0-9a-z]*' /etc /run /tmp /home /root /workspace")
                            .text("stdout"))
                    .contains("walnut-decoy")
                    .doesNotContain(SECRET.substring(0, 15));
            assertThat(client.server().log()).doesNotContain(SECRET);
        }
    }

    @Test
    void anOutsideClientIsAnsweredOnlyWithinTheFamily() throws Exception {
        try (StdioClient client = serverOn("bubblewrap", withPassword(), SECRET);
                Socket outside = new Socket(InetAddress.getLoopbackAddress(), nats.loopbackPort())) {
            outside.setSoTimeout(60_000);
            BufferedReader heard = new BufferedReader(new InputStreamReader(outside.getInputStream(), UTF_8));
            assertThat(heard.readLine()).startsWith("INFO");
            send(
                    outside,
                    "CONNECT {\"verbose\":false,\"echo\":false,\"protocol\":1,\"user\":\"agents\",\"pass\":\"" + SECRET
                            + "\"}~SUB sandbox.> 1~PING~");
            assertThat(nextLine(heard)).isEqualTo("PONG");
            String family = "sandbox."
                    + client.call(
                                    "run_code",
                                    "sandbox",
                                    "a",
                                    "code",
                                    PRELUDE + "nc = connect(); asked = listen(nc, 'ask')")
                            .text("sandbox");

            send(outside, "PUB " + family + ".ask _INBOX.outside 0~~PUB " + family + ".ask " + family + ".inbox 0~~");

            assertThat(python(client, "a", """
                    first, second = take(asked), take(asked)
                    run(second.respond(b'yes')); settle(nc)
                    first.reply, second.reply""")).isEqualTo("('', 'inbox')");
            assertThat(nextLine(heard)).isEqualTo("MSG " + family + ".inbox 1 3");
            assertThat(nextLine(heard)).isEqualTo("yes");
        }
    }

    @Test
    void theProtocolsOptionsWorkAndItsLimitsHold() throws Exception {
        String quiet = "CONNECT {\"verbose\":false}~";
        try (StdioClient client = serverOn("bubblewrap", withPassword(), SECRET)) {
            python(client, "a", PRELUDE);

            assertThat(converse(client, "CONNECT {}~SUB a 1~PING~")).isEqualTo("+OK~+OK~PONG~");
            assertThat(converse(client, "CONNECT {\"verbose\":false,\"echo\":false}~SUB a 1~PUB a 0~~PING~"))
                    .isEqualTo("PONG~");
            assertThat(converse(client, quiet + "SUB a 1~UNSUB 1 1~PUB a 1~x~PUB a 1~y~PING~"))
                    .isEqualTo("MSG a 1 1~x~PONG~");
            assertThat(converse(client, quiet + "SUB a 1~HPUB a 12 13~NATS/1.0~~x~PING~"))
                    .isEqualTo("MSG a 1 1~x~PONG~");
            assertThat(converse(client, quiet + "SUB a q 1~SUB a q 2~PUB a 1~x~PING~"))
                    .matches("MSG a [12] 1~x~PONG~");
            assertThat(python(client, "a", """
                    nc = connect()
                    for _ in range(1100):
                        once = run(nc.subscribe('once')); run(once.unsubscribe(1)); run(nc.publish('once', b'')); take(once)
                    nc.is_connected"""))
                    .as("spent subscriptions do not count")
                    .isEqualTo("True");

            assertThat(converse(client, "PUB a 0~~")).isEqualTo("-ERR 'Parser Error'~");
            assertThat(converse(client, quiet + quiet)).isEqualTo("-ERR 'Unknown Protocol Operation'~");
            assertThat(converse(client, quiet + "PUB a 1048577~")).isEqualTo("-ERR 'Maximum Payload Violation'~");
            assertThat(converse(client, quiet + "SUB a..b 1~")).isEqualTo("-ERR 'Invalid Subject'~");
            assertThat(converse(client, quiet + subscriptions(1024) + "PING~")).isEqualTo("PONG~");
            assertThat(converse(client, quiet + subscriptions(1025)))
                    .isEqualTo("-ERR 'Maximum Subscriptions Exceeded'~");
            assertThat(conversation(client, quiet + "HPUB a 32 32~NATS/1.0~Nats-Trace-Dest: b~~~")
                            .toString())
                    .contains("-ERR 'Reserved Header'", "a name that does not start with Nats-");
        }
    }

    @Test
    void aSandboxNeedsBothCapabilities() throws Exception {
        try (StdioClient client = serverOn("bubblewrap", withPassword(), SECRET)) {
            python(client, "parent", "import sandbox_messages; heard = sandbox_messages.subscribe('>')");
            Map<String, List<String>> held = Map.of(
                    "no-nats",
                    List.of("messaging"),
                    "no-messaging",
                    List.of("nats"),
                    "both",
                    List.of("messaging", "nats"));
            for (String name : held.keySet()) {
                client.call(
                        "spawn_child",
                        "sandbox",
                        "parent",
                        "name",
                        name,
                        "inherit",
                        "none",
                        "capabilities",
                        held.get(name));
            }
            String publish = "python3 -m sandbox_messages pub ";

            assertThat(client.call("exec", "sandbox", "no-nats", "command", publish + "refused")
                            .toString())
                    .contains("not given the capability nats");
            assertThat(client.call("exec", "sandbox", "no-messaging", "command", publish + "refused")
                            .toString())
                    .contains("not given the capability messaging");
            client.call("exec", "sandbox", "both", "command", publish + "allowed");
            assertThat(python(client, "parent", "heard.next().subject")).isEqualTo("'allowed'");
        }
    }

    @Test
    void theModelIsToldOfAWrongPassword() throws Exception {
        try (StdioClient client = serverOn("bubblewrap", withPassword(), "chestnut")) {
            python(client, "a", PRELUDE);

            assertThat(conversation(client, "CONNECT {}~").toString())
                    .contains("-ERR 'Server Unavailable'", "Authorization Violation")
                    .doesNotContain("chestnut");
        }
    }

    @Test
    void aTokenGoesOnlyOverVerifiedTlsAndAServersEndIsPassedOn() throws Exception {
        Path certificate = host.resolve("certificate.pem");
        Command.Outcome key = Command.run(
                "openssl",
                "req",
                "-x509",
                "-newkey",
                "ec",
                "-pkeyopt",
                "ec_paramgen_curve:P-256",
                "-nodes",
                "-keyout",
                "-",
                "-subj",
                "/CN=nats",
                "-addext",
                "subjectAltName=IP:127.0.0.1",
                "-out",
                certificate.toString());
        assertThat(key.exitCode()).as(key.stderr()).isZero();
        // The container takes no files, and a PEM reader skips the other variables.
        String pem = "/proc/self/environ";
        try (ContainerServer secure = ContainerServer.start(
                NATS_SERVER,
                List.of("--addr", "127.0.0.1", "--auth", SECRET, "--tls", "--tlscert", pem, "--tlskey", pem),
                Map.of("PEM", "\n" + key.stdout() + Files.readString(certificate)),
                4222)) {
            try (StdioClient wary =
                    serverOn("bubblewrap", "endpoint: 'tls://127.0.0.1:" + secure.loopbackPort() + "'", SECRET)) {
                python(wary, "a", PRELUDE);
                assertThat(conversation(wary, "CONNECT {}~").toString())
                        .contains("-ERR 'Server Unavailable'", "TLS to 127.0.0.1 failed");
            }
            try (StdioClient client = serverOn(
                    "bubblewrap",
                    "endpoint: 'nats://127.0.0.1:" + secure.loopbackPort() + "'",
                    SECRET,
                    "--ca-file",
                    certificate.toString())) {
                assertThat(
                                python(
                                        client,
                                        "a",
                                        PRELUDE
                                                + "nc = connect(); own = listen(nc, 'a'); run(nc.publish('a', b'hi')); take(own).data"))
                        .isEqualTo("b'hi'");
                secure.close();
                Eventually.holds(() -> assertThat(python(client, "a", "run(asyncio.sleep(0.05)); nc.is_connected"))
                        .isEqualTo("False"));
            }
        }
    }

    private static String withPassword() {
        return "endpoint: 'nats://127.0.0.1:" + nats.loopbackPort() + "', user: agents";
    }

    private StdioClient serverOn(String runtime, String credentials, String secret, String... flags) throws Exception {
        Runtimes.require(runtime);
        Path config = Files.writeString(
                host.resolve("c.yaml"),
                "credentials: {queue: {type: nats, " + credentials + ", secretEnv: QUEUE_SECRET}}");
        Path spec = Files.writeString(
                host.resolve("s.yaml"),
                "{apiVersion: v1, kind: AgentSandbox, spec: {integrations: [{type: nats, credentials: queue}]}}");
        Stream<String> usual = Stream.of(
                "--pool",
                "0",
                "--config",
                config.toString(),
                "--spec",
                spec.toString(),
                "--mount",
                library + ":/mnt/python");
        return new StdioClient(
                state,
                Map.of("AGENTIC_SANDBOX_RUNTIME", runtime, "QUEUE_SECRET", secret),
                Stream.concat(usual, Stream.of(flags)).toArray(String[]::new));
    }

    private static String python(Client client, String sandbox, String code) throws Exception {
        JsonObject result = client.call("run_code", "sandbox", sandbox, "code", code, "timeout", 300);
        assertThat(result.get("exception")).isNull();
        return result.text("result");
    }

    /** Sends text, in which a tilde stands for CR LF, on a new connection. All that follows INFO is printed. */
    private static JsonObject conversation(Client client, String text) throws Exception {
        return client.call("run_code", "sandbox", "a", "code", "print(converse(" + Json.text(text) + "), end='')");
    }

    private static String converse(Client client, String text) throws Exception {
        JsonObject result = conversation(client, text);
        assertThat(result.get("exception")).isNull();
        return result.text("stdout");
    }

    private static String subscriptions(int count) {
        return IntStream.range(0, count).mapToObj(id -> "SUB a " + id + "~").collect(Collectors.joining());
    }

    private static void send(Socket socket, String text) throws IOException {
        socket.getOutputStream().write(text.replace("~", "\r\n").getBytes(UTF_8));
    }

    /** Skips what a server sends unasked. */
    private static String nextLine(BufferedReader heard) throws IOException {
        String line = heard.readLine();
        return line.equals("PING") || line.startsWith("INFO") ? nextLine(heard) : line;
    }
}
