package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.ToolClient;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Rest;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import java.io.IOException;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The real ssh, scp, sftp, rsync, psql and an MCP client, against a sandbox of a running server. */
class ConnectIT {
    @TempDir
    Path state;

    @TempDir
    Path files;

    private final List<Process> started = new ArrayList<>();
    private String token = Server.TOKEN;

    @AfterEach
    void endClients() {
        started.forEach(Process::destroy);
    }

    @OnEveryRuntime
    void sshAndItsToolsWork(String runtime) throws Exception {
        try (Server server = start(runtime)) {
            Rest api = Rest.of(server);
            api.create(
                    "{'name': 'Box', 'spec': {'env': {'STAGE': 'test'}, 'lifecycle': {'onStart': 'python3 -m http.server -b 127.0.0.1 8000'}}}");
            api.post("/sandboxes/Box/stop", "").json();

            assertThat(Command.run(
                            client("agentic-sandbox ssh Box -- 'cat; echo $STAGE $PWD; echo warned >&2; exit 7'"),
                            "in "))
                    .isEqualTo(new Command.Outcome(7, "in test /workspace\n", "warned\n"));
            assertThat(shell("""
        agentic-sandbox ssh-config > config
        head -c 5000000 /dev/urandom > big; mkdir -p 'tree/a b'; echo é > 'tree/a b/c'; ln -s 'a b' tree/link
        scp -F config big Box.sandbox:
        echo 'get big back' | sftp -F config -b - Box.sandbox > /dev/null; cmp big back
        rsync -a -e 'ssh -F config' tree Box.sandbox:
        rsync -a -e 'ssh -F config' Box.sandbox:tree/ again; diff -r tree again
        echo 'tty; exit' | ssh -F config -tt Box.sandbox""")).contains("/dev/pts/");

            int port = freePort();
            background("exec ssh -F config -N -L " + port + ":localhost:8000 Box.sandbox");
            Eventually.holds(() -> assertThat(
                            Command.run(client("curl -sf --noproxy '*' 127.0.0.1:" + port + "/big | cmp - big"), "")
                                    .exitCode())
                    .isZero());
        }
    }

    @OnEveryRuntime
    void accessFollowsTheTokenAndEndsWithIt(String runtime) throws Exception {
        try (Server server = start(runtime)) {
            Rest operator = Rest.of(server);
            String owner = shell("agentic-sandbox token create owner").strip();
            String id = operator.as(owner).create("{'name': 'box'}");
            shell("agentic-sandbox ssh-config > config");
            for (String stranger :
                    List.of(shell("agentic-sandbox token create other").strip(), Server.TOKEN, "wrong")) {
                token = stranger;
                Command.Outcome refused = Command.run(client("ssh -F config " + id + ".sandbox echo in"), "");
                assertThat(refused.stdout()).isEmpty();
                assertThat(refused.stderr()).containsPattern("^(not_found|denied): ");
            }
            token = owner;
            List<Process> open = List.of(
                    background("exec ssh -F config box.sandbox 'echo in; exec sleep 6000'"),
                    background("exec agentic-sandbox exec -i box -- sh -c 'echo in; exec yes'"));
            for (Process client : open) {
                assertThat(client.inputReader().readLine()).isEqualTo("in");
            }

            shell("agentic-sandbox token revoke $(agentic-sandbox token list | awk '/owner/ {print $1}')");

            for (Process client : open) {
                client.inputReader().transferTo(java.io.Writer.nullWriter());
                assertThat(client.waitFor()).isPositive();
            }
            assertThat(Command.run(client("ssh -F config box.sandbox true"), "").stderr())
                    .startsWith("denied: ");
            Rest successor =
                    operator.as(shell("agentic-sandbox token create owner").strip());
            Eventually.holds(() -> assertThat(
                            successor.exec("box", "pgrep -x 'sleep|yes'").text("stdout"))
                    .isEmpty());
        }
    }

    @OnEveryRuntime
    void aDatabaseServesTheHostAndItsFamilyAndNobodyElse(String runtime) throws Exception {
        Path postgres = Runtimes.install("postgresql").toRealPath();
        String query = "/pg/bin/psql -U sandbox -d postgres -Atc 'select 6 * 7' -h ";
        try (Server server = start(runtime, "--mount", postgres + ":/pg", "--root", "allow")) {
            Rest api = Rest.of(server);
            String withNetwork =
                    "'spec': {'capabilities': ['family_network', 'spawn_children', 'root', 'write_files']}";
            api.create("{'name': 'head', " + withNetwork + "}");
            api.post("/sandboxes/head/children", "{'name': 'db'}").json();
            api.post("/sandboxes/head/children", "{'name': 'web'}").json();
            api.post("/sandboxes/head/children", "{'name': 'alone', 'capabilities': []}")
                    .json();
            api.create("{'name': 'stranger', " + withNetwork + "}");
            // The server has the path of its installation built in.
            api.shell("db", "sudo mkdir -p " + postgres.getParent() + " && sudo ln -s /pg " + postgres);
            api.shell("db", "PATH=/pg/bin:$PATH; " + """
        initdb -N -A trust -D data > /dev/null && echo 'host all all all trust' >> data/pg_hba.conf
        echo "listen_addresses = '*'" >> data/postgresql.conf
        setsid pg_ctl -w -D data -l log start > /dev/null < /dev/null""");
            api.post(
                            "/sandboxes/db/exec",
                            "{'command': 'python3 -m http.server -b 127.0.0.1 8001', 'background': true}")
                    .json();
            api.shell(
                    "web",
                    "mkdir cgi-bin; printf '#!/bin/sh\\necho; %s\\n' \"" + query
                            + "db.internal\" > cgi-bin/answer; chmod +x cgi-bin/answer");
            api.post("/sandboxes/web/exec", "{'command': 'python3 -m http.server --cgi 8000', 'background': true}")
                    .json();

            String port = background("exec agentic-sandbox forward db 0:5432")
                    .inputReader()
                    .readLine()
                    .replaceFirst(".* 127.0.0.1:(\\d+) .*", "$1");
            assertThat(shell(query.replace("/pg", postgres.toString()) + "127.0.0.1 -p " + port))
                    .isEqualTo("42\n");
            for (String way : List.of("", "--noproxy '*'", "-x $SOCKS_PROXY")) {
                Eventually.holds(() -> assertThat(
                                api.shell("head", "curl -sSf " + way + " http://web.internal:8000/cgi-bin/answer"))
                        .isEqualTo("42\n"));
            }
            Eventually.holds(() -> api.shell("db", "curl -sf 127.0.0.1:8001"));
            assertThat(api.exec("web", "curl -s http://db.internal:8001").text("stdout"))
                    .contains("127.0.0.1 is private");
            String dbId = api.get("/sandboxes/db").json().text("id");
            for (String outsider : List.of("stranger", "alone")) {
                JsonObject refused = api.exec(
                        outsider,
                        query + "db.internal || " + query + dbId + ".internal || curl -sf http://web.internal:8000/");
                assertThat(refused.text("stdout")).isEmpty();
                assertThat(refused.strings("notices").toString()).contains("family_network");
            }
        }
    }

    @Test
    void sandboxesOfAFamilyAreApartUnlessTheCapabilityIsNamed() throws Exception {
        try (Server server = start("bubblewrap")) {
            Rest api = Rest.of(server);
            api.create("{'name': 'head', 'spec': {'lifecycle': {'onStart': 'python3 -m http.server'}}}");
            api.post("/sandboxes/head/children", "{'name': 'child'}").json();
            assertThat(api.exec("child", "curl -s http://head.internal:8000").text("stdout"))
                    .startsWith("The network refused");
        }
    }

    @OnEveryRuntime
    void anMcpClientUsesAServerThatRunsInside(String runtime) throws Exception {
        try (Server server = start(runtime, "--mount", Runtimes.install("stdio-servers") + ":/programs")) {
            Rest api = Rest.of(server);
            api.shell(api.create("{'name': 'box'}"), "echo inside > note");
            List<String> command = List.of(
                    Command.LAUNCHER,
                    "exec",
                    "-i",
                    "box",
                    "--",
                    "/programs/node_modules/.bin/mcp-server-filesystem",
                    "/workspace");
            try (ToolClient mcp = new ToolClient(command, environment())) {
                assertThat(mcp.text("read_text_file", Map.of("path", "/workspace/note")))
                        .isEqualTo("inside\n");
            }
        }
    }

    @Test
    void execAttachesToAFreshSandboxToo() throws Exception {
        Runtimes.require("bubblewrap");
        assertThat(Command.run(client("agentic-sandbox exec -i --runtime bubblewrap -- cat -- -"), "piped")
                        .stdout())
                .isEqualTo("piped");
    }

    @OnEveryRuntime
    void anExposedUrlOutlastsARestartAndWakesItsService(String runtime) throws Exception {
        String url;
        try (Server server = start(runtime)) {
            Rest api = Rest.of(server);
            api.shell(
                    api.create(
                            "{'name': 'site', 'spec': {'lifecycle': {'onStart': 'python3 -m http.server', 'idleTimeout': 2}}}"),
                    "echo hello > page");
            url = api.post("/sandboxes/site/ports", "{'port': 8000}").json().text("url");
            Eventually.holds(() -> assertThat(api.state("site")).isEqualTo("stopped"));
            assertThat(shell("curl -sS --noproxy '*' " + url + "page")).isEqualTo("hello\n");
            server.kill();
        }
        try (Server server = start(runtime)) {
            Rest api = Rest.of(server);
            assertThat(shell("curl -sS --noproxy '*' --retry 20 --retry-delay 1 --retry-connrefused " + url + "page"))
                    .isEqualTo("hello\n");
            assertThat(api.get("/sandboxes/site/ports").text()).contains(url);
        }
    }

    private Server start(String runtime, String... more) throws Exception {
        Runtimes.require(runtime);
        return Server.http(
                state,
                Stream.concat(Stream.of("--runtime", runtime, "--pool", "0"), Stream.of(more))
                        .toArray(String[]::new));
    }

    private Map<String, String> environment() {
        return Map.of(
                "AGENTIC_SANDBOX_STATE_DIR",
                state.toString(),
                "AGENTIC_SANDBOX_TOKEN",
                token,
                "PATH",
                Command.CHECKOUT.resolve("bin") + ":" + System.getenv("PATH"));
    }

    private ProcessBuilder client(String script) {
        ProcessBuilder builder = new ProcessBuilder("sh", "-ec", script).directory(files.toFile());
        builder.environment().putAll(environment());
        return builder;
    }

    private String shell(String script) throws Exception {
        Command.Outcome outcome = Command.run(client(script), "");
        assertThat(outcome.exitCode()).as(outcome.toString()).isZero();
        return outcome.stdout();
    }

    private Process background(String script) throws IOException {
        started.add(
                client(script).redirectError(ProcessBuilder.Redirect.DISCARD).start());
        return started.getLast();
    }

    private static int freePort() throws IOException {
        try (ServerSocket probe = new ServerSocket(0)) {
            return probe.getLocalPort();
        }
    }
}
