package io.agenticsandbox.server;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Eventually;
import io.agenticsandbox.server.testing.OnEveryRuntime;
import io.agenticsandbox.server.testing.Reply;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.StdioClient;
import io.agenticsandbox.server.testing.StreamableClient;
import java.net.URI;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What an agent does for a user all day, from the client's side. */
class DailyWorkIT {
    @TempDir
    Path state;

    @TempDir
    Path host;

    @Test
    void aModuleChangedWithinASecondIsNotRunFromItsOldBytecode() throws Exception {
        String inTheSameSecond = "touch -d @1000 quick.py; python3 -c 'import quick'; ls __pycache__ >/dev/null";
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--pool", "0")) {
            client.call("write_file", "path", "quick.py", "content", "print(1)");
            assertThat(client.shell(inTheSameSecond)).isEqualTo("1\n");
            client.call("edit_file", "path", "quick.py", "old_text", "1", "new_text", "2");
            assertThat(client.shell(inTheSameSecond)).isEqualTo("2\n");
            client.call("write_file", "path", "quick.py", "content", "print(3)");
            assertThat(client.shell(inTheSameSecond)).isEqualTo("3\n");
        }
    }

    @Test
    void aSpreadsheetComesInAndAChartAndACleanedTableGoOut() throws Exception {
        Path documents = Files.createDirectory(host.resolve("documents"));
        try (StdioClient client = StdioClient.on(
                "bubblewrap",
                state,
                "--allow-read",
                documents.toString(),
                "--output-dir",
                host.resolve("out").toString())) {
            client.call(
                    "run_code",
                    "sandbox",
                    "author",
                    "code",
                    "import pandas as pd; pd.DataFrame({'city': ['Oslo', None, 'Lima'], 'n': [1, 5, 2]}).to_excel('ventes é.xlsx', index=False)");
            Files.move(
                    Path.of(client.call("read_file", "sandbox", "author", "path", "ventes é.xlsx", "save", true)
                            .text("host_path")),
                    documents.resolve("sales.xlsx"));

            client.call("write_file", "path", "sales.xlsx", "from_host", documents + "/sales.xlsx");
            Reply summary = client.begin("run_code", "code", """
                    import pandas as pd
                    clean = pd.read_excel('sales.xlsx').dropna()
                    clean.to_csv('clean.csv', index=False)
                    clean.plot.bar(x='city').figure.savefig('chart.png')
                    clean.describe()""").reply();

            assertThat(summary.fields().text("result")).containsPattern("mean +1.5");
            assertThat(summary.blocks("image"))
                    .singleElement()
                    .satisfies(image -> assertThat(image.text("mimeType")).isEqualTo("image/png"));
            assertThat(javax.imageio.ImageIO.read(saved(client, "chart.png").toFile())
                            .getWidth())
                    .isEqualTo(640);
            assertThat(saved(client, "clean.csv"))
                    .hasContent("city,n\nOslo,1\nLima,2\n")
                    .hasFileName("clean.csv");
            assertThat(saved(client, "clean.csv")).as("nothing is overwritten").hasFileName("clean-2.csv");
            client.shell("echo {} > .mcp.json");
            assertThat(saved(client, ".mcp.json")).hasFileName("_.mcp.json");
        }
    }

    @Test
    void onlyReadableFoldersComeInAndNoLinkLeadsOut() throws Exception {
        Path open = Files.createDirectories(host.resolve("open/inner")).getParent();
        Path secret = Files.writeString(host.resolve("secret"), "canary");
        Files.writeString(open.resolve("inner/file"), "fine");
        Files.createSymbolicLink(open.resolve("link"), secret);
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--allow-read", open.toString())) {
            for (String path : List.of(
                    secret.toString(),
                    open + "/link",
                    open + "/../secret",
                    "../secret",
                    host + "/absent",
                    open + "-sibling")) {
                assertThat(client.refusal("write_file", "path", "a", "from_host", path))
                        .as(path)
                        .startsWith("denied: ");
            }
            assertThat(client.refusal("write_file", "path", "a", "from_host", open + "/absent"))
                    .startsWith("not_found: ");
            assertThat(client.call("write_file", "path", "-copy", "from_host", open.toString())
                            .text("path"))
                    .isEqualTo("/workspace/-copy");
            assertThat(client.shell("cat ./-copy/inner/file; cat ./-copy/link || true"))
                    .isEqualTo("fine");
        }
    }

    @Test
    void aFolderThatDoesNotFitLeavesTheOldFilesWhole() throws Exception {
        Files.writeString(host.resolve("a"), "new");
        Files.write(host.resolve("b"), new byte[40 << 20]);
        try (StdioClient client =
                StdioClient.on("bubblewrap", state, "--allow-read", host.toString(), "--disk", "64M")) {
            client.shell("mkdir in; echo old > in/a; head -c 50M /dev/zero > in/b");
            assertThat(client.refusal("write_file", "path", "in", "from_host", host.toString()))
                    .startsWith("quota_exceeded: ");
            assertThat(client.shell("ls -A in; cat in/a")).isEqualTo("a\nb\nold\n");
        }
    }

    @Test
    void aDevServerIsStartedAwaitedQueriedAndKilled() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            client.shell("echo hello > index.html");
            String server = client.call("exec", "command", "sleep 0.5; python3 -m http.server 8000", "background", true)
                    .text("process");
            assertThat(client.call("process", "action", "read", "process", server, "until", "Serving HTTP")
                            .flag("running"))
                    .isTrue();
            assertThat(client.shell("curl -s localhost:8000")).isEqualTo("hello\n");
            JsonObject end = client.call("process", "action", "kill", "process", server);
            assertThat(end.text("stderr")).contains("GET /");
            assertThat(end.get("running")).isEqualTo(false);
            assertThat(client.call("exec", "command", "curl -s localhost:8000").get("exit_code"))
                    .isEqualTo(7);
        }
    }

    @Test
    void outputStreamsAsProgressWhileTheCallRuns() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            Client.Pending call = client.request(
                    "tools/call",
                    Map.of(
                            "name",
                            "exec",
                            "_meta",
                            Map.of("progressToken", "t"),
                            "arguments",
                            Map.of("command", "echo compiling; until [ -e go ]; do sleep 0.05; done")));
            while (!client.unasked().take().object("params").text("message").equals("compiling\n")) {
                assertThat(call.message()).isNotDone();
            }
            client.shell("touch go");
            assertThat(call.reply().fields().text("stdout")).isEqualTo("compiling\n");
        }
    }

    @OnEveryRuntime
    void mountsAreReadOnlyWhetherSharedOrCopied(String runtime) throws Exception {
        Path open = Files.createDirectory(host.resolve("open"));
        Path closed = Files.createDirectory(host.resolve("closed"));
        Files.writeString(open.resolve("a"), "shared ");
        Files.setAttribute(Files.writeString(closed.resolve("b"), "copied"), "unix:mode", 0600);
        try (StdioClient client = StdioClient.on(
                runtime,
                state,
                "--pool",
                "0",
                "--mount",
                open + ":/mnt/data",
                "--mount",
                closed + ":/workspace/data")) {
            assertThat(client.shell("cat /mnt/data/* data/*; ! touch /mnt/data/new && ! touch data/b"))
                    .isEqualTo("shared copied");
            assertThat(client.call("spawn_child", "command", "cat data/b").toString())
                    .contains("\"stdout\":\"copied\"")
                    .doesNotContain("notices");
        }
    }

    @Test
    void filesAreResourcesAndOverHttpAreSavedAsLinks() throws Exception {
        Runtimes.require("bubblewrap");
        try (Server server = Server.http(state, "--runtime", "bubblewrap")) {
            Client client = new StreamableClient(server.url(), "ada");
            assertThat(client.request("resources/list", Map.of())
                            .reply()
                            .result()
                            .list("resources"))
                    .isEmpty();
            client.call("write_file", "path", "out/a b+.html", "content", "<b>é</b>");

            String uri = client.request("resources/list", Map.of())
                    .reply()
                    .result()
                    .objects("resources")
                    .getFirst()
                    .text("uri");
            assertThat(client.request("resources/read", Map.of("uri", uri))
                            .reply()
                            .result()
                            .objects("contents")
                            .getFirst()
                            .text("text"))
                    .isEqualTo("<b>é</b>");
            assertThat(new StreamableClient(server.url(), "bob")
                            .request("resources/read", Map.of("uri", uri))
                            .message()
                            .get()
                            .object("error")
                            .get("code"))
                    .isEqualTo(-32002);

            URLConnection link = URI.create(client.call("read_file", "path", "out/a b+.html", "save", true)
                            .text("url"))
                    .toURL()
                    .openConnection(java.net.Proxy.NO_PROXY);
            assertThat(link.getInputStream()).hasBinaryContent("<b>é</b>".getBytes(UTF_8));
            assertThat(link.getHeaderField("Content-Disposition")).startsWith("attachment");
        }
    }

    @Test
    void aPersonGetsATerminalInTheAgentsSandbox() throws Exception {
        Path deep = state.resolve("deep".repeat(30));
        try (StdioClient client = StdioClient.on("bubblewrap", deep)) {
            client.call("write_file", "sandbox", "work", "path", "note", "content", "from the agent");
            // script gives the command a real terminal, which it must make raw and whose size it must pass on.
            String command = "stty rows 31 cols 97; " + Command.LAUNCHER + " shell work --state-dir " + deep;
            Process terminal = new ProcessBuilder("script", "-qec", command, "/dev/null").start();
            terminal.getOutputStream().write("cat note; stty size; : </dev/tty && exit 3\n".getBytes(UTF_8));
            terminal.getOutputStream().flush();

            assertThat(new String(terminal.getInputStream().readAllBytes(), UTF_8))
                    .contains("from the agent31 97");
            assertThat(terminal.waitFor()).isEqualTo(3);
            assertThat(Command.launcher("shell", "other", "--state-dir", deep.toString())
                            .stderr())
                    .startsWith("not_found: ");
        }
    }

    @Test
    void aMachineEndsAtItsLifetimeEvenWithAProcessRunning() throws Exception {
        try (StdioClient client = StdioClient.on("bubblewrap", state, "--max-lifetime", "2s")) {
            client.call("exec", "command", "echo kept > file; sleep 600", "background", true);
            Eventually.holds(
                    () -> assertThat(client.call("list_sandboxes").toString()).contains("stopped"));
            assertThat(client.call("read_file", "path", "file").toString()).contains("kept", "--max-lifetime");
        }
    }

    private static Path saved(Client client, String path) throws Exception {
        return Path.of(client.call("read_file", "path", path, "save", true).text("host_path"));
    }

    @Test
    void codexGetsAPictureWithoutTheStructuredContentThatWouldHideIt() throws Exception {
        String plot = "from PIL import Image; Image.new('RGB', (4, 4))";
        try (StdioClient client = StdioClient.on("bubblewrap", state)) {
            assertThat(client.begin("run_code", "code", plot).reply().result().names())
                    .contains("structuredContent");
            client.request(
                            "initialize",
                            Map.of("protocolVersion", "2025-06-18", "clientInfo", Map.of("name", "codex-mcp-client")))
                    .reply();
            JsonObject result = client.begin("run_code", "code", plot).reply().result();
            assertThat(result.names()).containsExactly("content");
            assertThat(result.objects("content"))
                    .extracting(block -> block.text("type"))
                    .containsExactly("text", "image");
            assertThat(client.python("6 * 7")).isEqualTo("42");
        }
    }
}
