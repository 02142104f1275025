package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Browser;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Runtimes;
import io.agenticsandbox.server.testing.Server;
import io.agenticsandbox.server.testing.Slow;
import io.agenticsandbox.server.testing.StreamableClient;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.Keys;

/** The console in a real browser, while an agent works over MCP. */
class ConsoleIT {
    private static final String MARKUP = "<img src=x onerror=window.ran=1><b id=injected>";
    private static final String NAMES = "[role=treeitem] .name";
    private static final String TAB = "[role=tab]";
    private static final String SCREEN = ".xterm-accessibility-tree";
    private static final HttpClient HTTP = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .proxy(HttpClient.Builder.NO_PROXY)
            .build();

    @TempDir
    static Path state;

    @TempDir
    static Path downloads;

    private static Browser browser;
    private static Server server;
    private static URI url;
    private static Client agent;

    @BeforeAll
    static void start() throws Exception {
        Runtimes.require("bubblewrap");
        browser = Browser.start(downloads);
        server = Server.http(state, "--runtime", "bubblewrap");
        url = server.url();
        agent = new StreamableClient(url, "agent");
        browser.open(url);
        browser.awaitText("label", "Token");
        browser.type(Server.TOKEN, Keys.ENTER);
    }

    @AfterAll
    static void stop() throws Exception {
        if (server != null) {
            server.close();
        }
        if (browser != null) {
            browser.close();
        }
    }

    @BeforeEach
    void beginWithNoSandboxes() throws Exception {
        browser.open(url);
        browser.awaitText("main", "No sandboxes yet");
    }

    @AfterEach
    void deleteAllAndFindNoErrors() throws Exception {
        for (JsonObject sandbox :
                rest("GET", "/sandboxes?all_namespaces=true", "").objects("sandboxes")) {
            if (!sandbox.has("parent")) {
                rest("DELETE", "/sandboxes/" + sandbox.text("id"), "");
            }
        }
        assertThat(browser.errors()).isEmpty();
    }

    @Test
    void asksForTheTokenAndKeepsItInTheTabAlone() throws Exception {
        browser.click("button", "Sign out");
        browser.awaitText("label", "Token");
        browser.type("wrong", Keys.ENTER);
        browser.awaitText("[role=alert]", "does not accept");
        browser.type(Server.TOKEN, Keys.ENTER);
        browser.awaitText("#connection", "Live");

        browser.open(url);
        browser.awaitText("#connection", "Live");
        assertThat(browser.evaluate(
                        "JSON.stringify([performance.getEntries(), location, localStorage, document.cookie])"))
                .asString()
                .contains("/api/v1/server")
                .doesNotContain(Server.TOKEN);
    }

    @Test
    void showsAFamilyAsItGrowsAndTakesKeys() throws Exception {
        create("parent");
        browser.awaitText("h2", "parent");
        agent.call(
                "spawn_child",
                "sandbox",
                "parent",
                "tasks",
                List.of(Map.of("name", "left", "command", "echo $((6 * 7))")));
        agent.call("spawn_child", "sandbox", "parent", "name", "right");
        browser.await(() -> assertThat(browser.texts("[aria-level='2'] .name")).containsExactly("left", "right"));

        browser.click(NAMES, "parent");
        browser.type(Keys.ARROW_DOWN);
        browser.type(Keys.ENTER);
        browser.awaitText("h2", "left");
        browser.awaitText(".stdout", "42");
        browser.type(Keys.ARROW_LEFT);
        browser.type(Keys.ARROW_LEFT);
        assertThat(browser.texts(NAMES)).containsExactly("parent");

        browser.type("/");
        browser.type("right");
        assertThat(browser.texts(NAMES)).containsExactly("parent", "right");
    }

    @Test
    @Slow
    void showsCallsPlotsUsageAndTheNetwork() throws Exception {
        create("analysis");
        Client.Pending waiting =
                agent.begin("exec", "sandbox", "analysis", "command", "until [ -e go ]; do sleep 0.1; done; exit 3");
        browser.awaitText(".run", "until [ -e go ]", "running");
        agent.call("write_file", "sandbox", "analysis", "path", "go", "content", "now");
        waiting.reply();
        browser.await(() -> assertThat(browser.texts(".run .badge")).containsExactly("exit 3"));

        python("analysis", "import matplotlib.pyplot as plt; plt.plot([1, 4, 9]); print(111 * 111)");
        browser.awaitText(".stdout", "12321");
        browser.await(() -> assertThat(browser.evaluate("document.querySelector('.output img')?.naturalWidth > 100"))
                .isEqualTo(true));
        browser.click(TAB, "Plots");
        assertThat(browser.texts("#plots img[src^='data:image/png;base64,']")).hasSize(1);
        browser.awaitText("#memory", "MiB");
        browser.awaitText("#processor", "%");

        agent.call("exec", "sandbox", "analysis", "command", "curl -s http://refused.test/");
        String exposed =
                agent.call("expose_port", "sandbox", "analysis", "port", 8000).text("url");
        browser.click(TAB, "Network");
        browser.awaitText("#refused", "refused.test");
        browser.awaitText("#ports a[rel~=noopener]", exposed);
    }

    @Test
    @Slow
    void browsesAndDownloadsFiles() throws Exception {
        create("files");
        shell("files", "mkdir 'a & b'; echo fjörd > 'a & b/c+d.txt'; printf 'x\\0' > binary; seq 200000 > long");
        browser.click(TAB, "Files");
        browser.click(".entry", "binary");
        browser.awaitText(".viewer", "not text");
        browser.click(".entry", "long");
        browser.awaitText(".viewer", "Only the first 256 KiB");
        assertThat(browser.texts(".viewer pre").getFirst()).hasSize(256 << 10);

        browser.click(".entry", "a & b");
        browser.click(".entry", "c+d.txt");
        browser.awaitText(".viewer pre", "fjörd");
        browser.click(".viewer button", "Download");
        browser.await(() -> assertThat(downloads.resolve("c+d.txt")).hasContent("fjörd"));
    }

    @Test
    void typesInATerminalThatFitsThePage() throws Exception {
        create("shell");
        openTerminal();
        browser.type("echo the quick brown fox $((6 * 7)) > typed; echo $(($(stty size | cut -d' ' -f2) > 80))wide\n");
        browser.awaitText(SCREEN, "1wide");
        assertThat(shell("shell", "cat typed")).isEqualTo("the quick brown fox 42\n");
        browser.type("cat typ", Keys.TAB, Keys.ENTER);
        browser.awaitText(SCREEN, "fox 42");
        browser.type("exit 5\n");
        browser.awaitText("#terminal", "ended with code 5");
    }

    @Test
    @Slow
    void stopsAndDeletesAndWakesOnlyWhenAsked() throws Exception {
        String id = create("sleeper");
        shell("sleeper", "touch kept");
        agent.call("spawn_child", "sandbox", "sleeper", "name", "child");
        browser.awaitText(NAMES, "child");
        browser.click("main button", "Stop");
        browser.awaitText("dialog", "Stop sleeper and its child?");
        browser.click("dialog button", "Stop");
        browser.awaitText("#state", "stopped");

        browser.open(url);
        browser.awaitText(".timeline", "touch kept");
        for (String tab : List.of("Plots", "Network", "Details", "Terminal", "Files")) {
            browser.click(TAB, tab);
        }
        browser.awaitText("#files", "not running");
        assertThat(rest("GET", "/sandboxes/" + id, "").text("state")).isEqualTo("stopped");
        browser.click("#files button", "Start it");
        browser.awaitText(".listing", "kept");

        browser.click("main button", "Delete");
        browser.click("dialog button", "Cancel");
        assertThat(rest("GET", "/sandboxes/" + id, "").text("state")).isEqualTo("running");
        browser.click("main button", "Delete");
        browser.click("dialog button", "Delete");
        browser.awaitText("main", "No sandboxes yet");
        assertThat(agent.call("list_sandboxes").objects("sandboxes")).isEmpty();
    }

    @Test
    void markupFromASandboxStaysText() throws Exception {
        String id = create("markup");
        rest("PATCH", "/sandboxes/" + id, Json.text(Map.of("labels", Map.of("note", MARKUP))));
        shell("markup", "text='" + MARKUP + "'; echo \"$text\" | tee \"$text.html\" page.svg");
        browser.awaitText(".chip", MARKUP);
        browser.awaitText(".input", MARKUP);
        browser.awaitText(".stdout", MARKUP);
        browser.click(TAB, "Files");
        for (String name : List.of(MARKUP + ".html", "page.svg")) {
            browser.click(".entry", name);
            browser.awaitText(".viewer code", name);
            browser.awaitText(".viewer pre", MARKUP);
            assertThat(browser.texts("#injected, main img")).isEmpty();
        }
        openTerminal();
        browser.type("cat page.svg\n");
        browser.awaitText(SCREEN, MARKUP);

        assertThat(browser.evaluate("document.querySelector('#injected, main img') ?? window.ran"))
                .isNull();
    }

    @Test
    @Slow
    void keepsOnlyTheEndOfALongLog() throws Exception {
        create("busy");
        for (int index = 0; index < 320; index++) {
            agent.call("write_file", "sandbox", "busy", "path", "file" + index, "content", "x");
        }
        agent.call("exec", "sandbox", "busy", "command", "seq 30000", "background", true);
        browser.awaitText(".stdout", "29999\n30000");

        assertThat(browser.texts(".timeline > li")).hasSize(300);
        assertThat(browser.texts(".stdout")).allMatch(text -> text.length() <= 100_000);
        browser.await(() -> assertThat(browser.evaluate("document.querySelector('.timeline > :last-child')"
                        + ".getBoundingClientRect().bottom <= innerHeight"))
                .isEqualTo(true));
    }

    @Test
    @Slow
    void goesOnAfterARestartWithoutRepeatingTheLog() throws Exception {
        create("lasting");
        shell("lasting", "echo before");
        browser.awaitText(".stdout", "before");
        server.close();
        browser.awaitText("#connection", "Reconnecting");

        server = Server.start(
                "serve", state, Map.of(), List.of("--runtime", "bubblewrap", "--port", "" + url.getPort()));
        server.url();
        shell("lasting", "echo after");
        browser.awaitText("#connection", "Live");
        browser.awaitText(".stdout", "after");
        assertThat(browser.texts(".input")).containsExactly("echo before", "echo after");
    }

    private static void openTerminal() throws Exception {
        browser.click(TAB, "Terminal");
        browser.click("button", "Open a terminal");
        browser.awaitText(SCREEN, "/workspace");
    }

    private static String create(String name) throws Exception {
        return agent.call("create_sandbox", "name", name).text("sandbox");
    }

    private static String shell(String sandbox, String command) throws Exception {
        JsonObject result = agent.call("exec", "sandbox", sandbox, "command", command);
        assertThat(result.get("exit_code")).as(result.toString()).isEqualTo(0);
        return result.text("stdout");
    }

    private static void python(String sandbox, String code) throws Exception {
        assertThat(agent.call("run_code", "sandbox", sandbox, "code", code).get("exception"))
                .isNull();
    }

    private static JsonObject rest(String method, String path, String body) throws Exception {
        HttpResponse<String> response = HTTP.send(
                HttpRequest.newBuilder(url.resolve("/api/v1" + path))
                        .header("Authorization", "Bearer " + Server.TOKEN)
                        .method(method, HttpRequest.BodyPublishers.ofString(body))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode()).as(response.body()).isLessThan(300);
        return response.body().isEmpty() ? new JsonObject() : JsonObject.of(Json.parse(response.body()));
    }
}
