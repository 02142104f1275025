package io.agenticsandbox.server;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.testing.Browser;
import io.agenticsandbox.server.testing.Client;
import io.agenticsandbox.server.testing.Command;
import io.agenticsandbox.server.testing.Rest;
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
        try (Browser closedInAnyCase = browser) {
            if (server != null) {
                server.close();
            }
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

        startAgain();
        shell("lasting", "echo after");
        browser.awaitText("#connection", "Live");
        browser.awaitText(".stdout", "after");
        assertThat(browser.texts(".input")).containsExactly("echo before", "echo after");
    }

    @Test
    void outputAppearsUnderTheCallThatWroteIt() throws Exception {
        create("crowd");
        agent.call(
                "exec",
                "sandbox",
                "crowd",
                "command",
                "until [ -e go ]; do sleep 0.1; done; echo $((1 + 1))nd; exit 4",
                "background",
                true);
        Client.Pending slow = agent.begin(
                "exec",
                "sandbox",
                "crowd",
                "command",
                "touch begun; until [ -e stop ]; do sleep 0.1; done; echo $((1 + 2))rd");
        shell("crowd", "until [ -e begun ]; do sleep 0.1; done; touch go; sleep 0.5; echo $((2 + 2))th");
        shell("crowd", "touch stop");
        slow.reply();
        browser.await(() -> assertThat(browser.texts(".run"))
                .hasSize(4)
                .filteredOn(card -> card.contains("echo"))
                .allMatch(card -> card.matches("(?s).*(1 \\+ 1.*\n2nd|1 \\+ 2.*\n3rd|2 \\+ 2.*\n4th)\\s*")));
    }

    @Test
    void aBackgroundProcessThatHasEndedSaysSo() throws Exception {
        create("ending");
        agent.call(
                "exec",
                "sandbox",
                "ending",
                "command",
                "until [ -e go ]; do sleep 0.1; done; exit 4",
                "background",
                true);
        browser.awaitText(".run .badge", "in the background");
        agent.call("write_file", "sandbox", "ending", "path", "go", "content", "");
        browser.await(() -> assertThat(browser.texts(".run .badge")).containsExactly("exit 4"));
    }

    @Test
    void ephemeralCallsAppear() throws Exception {
        agent.call("run_code", "code", "print(111 * 111)", "ephemeral", true);
        browser.click("nav a", "Ephemeral calls");
        browser.awaitText(".run", "print(111 * 111)", "12321");
    }

    @Test
    void aLongScriptCanBeReadWhole() throws Exception {
        create("long");
        python("long", "x = 1\n".repeat(1000) + "in_the_middle = 2\n" + "x = 3\n".repeat(1000));
        browser.click(".run button", "Show the whole script");
        browser.awaitText(".input", "in_the_middle");
    }

    @Test
    void escapeCodesAreNotShown() throws Exception {
        create("codes");
        agent.call(
                "exec",
                "sandbox",
                "codes",
                "background",
                true,
                "command",
                "printf '\\033]0;title\\007\\033(Ba\\033[3' | tee log; sleep 0.5; printf '1mb\\007c' | tee -a log");
        browser.await(() -> assertThat(browser.texts(".stdout")).containsExactly("abc"));
        browser.click(TAB, "Files");
        browser.click(".entry", "log");
        browser.await(() -> assertThat(browser.texts(".viewer pre")).containsExactly("abc"));
    }

    @Test
    @Slow
    void duringARestartThePageSaysSoAndKeepsItsPlace() throws Exception {
        create("first");
        create("second");
        browser.click(NAMES, "second");
        server.close();
        try {
            browser.awaitText("#outage", "Reconnecting");
            assertThat(browser.texts("main h2")).containsExactly("second");
        } finally {
            startAgain();
        }
        browser.awaitText("#connection", "Live");
        assertThat(browser.texts("main h2, #outage")).containsExactly("second");
    }

    @Test
    @Slow
    void afterACrashNoCallStillRuns() throws Exception {
        create("crashed");
        agent.begin("exec", "sandbox", "crashed", "command", "sleep 600");
        browser.awaitText(".run .badge", "running");
        server.kill();
        startAgain();
        browser.awaitText(".run .badge", "interrupted");
    }

    @Test
    @Slow
    void ctrlCEndsAFloodWithoutScrollingThroughIt() throws Exception {
        create("flood");
        openTerminal();
        browser.evaluate("""
        (() => {
          const write = Terminal.prototype.write;
          window.drawn = 0;
          Terminal.prototype.write = function (bytes, done) { window.drawn += bytes.length; write.call(this, bytes, done); };
          addEventListener('keydown', (event) => { if (event.ctrlKey) window.atCtrlC = window.drawn; }, true);
        })()""");
        browser.type("yes; echo never\n");
        browser.await(() -> assertThat(browser.evaluate("window.drawn > 1e6")).isEqualTo(true));
        browser.type(Keys.chord(Keys.CONTROL, "c"));
        browser.awaitText(SCREEN, "/workspace");
        assertThat((Long) browser.evaluate("window.drawn - window.atCtrlC")).isLessThan(200_000);
    }

    @Test
    @Slow
    void manyWindowsLeaveConnectionsFree() throws Exception {
        String id = create("popular");
        shell("popular", "touch seen");
        browser.awaitText("h2", "popular");
        browser.withWindows(4, url.resolve("#" + id), () -> {
            browser.click(TAB, "Files");
            browser.awaitText(".listing", "seen");
        });
    }

    @Test
    @Slow
    void aPhoneHasRoomForTheTerminalAndReachesEverySandboxByKeyboard() throws Exception {
        create("one");
        create("two");
        browser.emulateScreen(375, 560);
        try {
            openTerminal();
            browser.type("echo $(($(stty size | cut -d' ' -f1) >= 20))tall; sleep 600\n");
            browser.awaitText(SCREEN, "1tall");
            browser.click(".key", "Ctrl-C");
            browser.awaitText(SCREEN, "^C");
            browser.type(Keys.chord(Keys.SHIFT, Keys.TAB));
            browser.type("/");
            browser.type("two", Keys.TAB);
            browser.type(Keys.ENTER);
            browser.awaitText("main h2", "two");
            assertThat(
                            browser.evaluate(
                                    "[...document.querySelectorAll('button')].every(one => one.getBoundingClientRect().right <= innerWidth)"))
                    .isEqualTo(true);
        } finally {
            browser.emulateScreen(0, 0);
        }
    }

    @Test
    void aClosedPortLeavesTheList() throws Exception {
        String id = create("ports");
        browser.click(TAB, "Network");
        agent.call("expose_port", "sandbox", "ports", "port", 8000);
        browser.awaitText("#ports", "8000");
        rest("DELETE", "/sandboxes/" + id + "/ports/8000", "");
        browser.awaitText("#ports", "None.");
    }

    @Test
    void aPreviewFollowsItsFile() throws Exception {
        create("preview");
        shell("preview", "echo early > note");
        browser.click(TAB, "Files");
        browser.click(".entry", "note");
        browser.awaitText(".viewer pre", "early");
        shell("preview", "echo later > note");
        browser.awaitText(".viewer pre", "later");
    }

    @Test
    void browsingFilesKeepsTheMarkOfAFailedCall() throws Exception {
        create("failing");
        browser.awaitText("h2", "failing");
        agent.call("exec", "sandbox", "failing", "command", "echo text > note; false");
        browser.awaitText("[role=treeitem]", "call failed");
        browser.click(TAB, "Files");
        browser.click(".entry", "note");
        browser.awaitText(".viewer pre", "text");
        browser.click(TAB, "Activity");
        browser.awaitText(".minor:has(.badge.ok)", "download");
        assertThat(browser.texts("[role=treeitem] .status")).containsExactly("call failed");
    }

    @Test
    void aFolderWithAnUnreadableFileAndAnOddNameDownloads() throws Exception {
        create("odd");
        shell(
                "odd",
                "mkdir $'odd\\xff'; cd odd*; echo a > fine; echo b > $'caf\\xe9'; echo c > locked; chmod 0 locked");
        browser.click(TAB, "Files");
        browser.click(".entry", "odd");
        browser.awaitText(".listing", "locked");
        browser.click("button", "Download folder");
        browser.await(() -> assertThat(
                        Command.run("tar", "-tf", downloads.resolve("odd_.tar").toString())
                                .stdout())
                .contains("./fine", "./caf\\351"));
        browser.awaitText(".transfer", "Downloaded /workspace/odd?: ", "KiB", "left out", "locked");
    }

    @Test
    void aStoppedSandboxHasAStartButton() throws Exception {
        rest("POST", "/sandboxes/" + create("stopped") + "/stop", "");
        browser.click(".heading button", "Start");
        browser.awaitText("#state", "running");
    }

    @Test
    void theTreeShowsNamespaces() throws Exception {
        create("same");
        new StreamableClient(url, "other").call("create_sandbox", "name", "same");
        browser.await(
                () -> assertThat(browser.texts("[role=treeitem] .namespace")).containsExactly("agent", "other"));
    }

    @Test
    void theOperatorStopsAndDeletesATenantsSandbox() throws Exception {
        Rest tenant = Rest.of(server)
                .as(Command.launcher("token", "create", "acme", "--state-dir", state.toString())
                        .stdout()
                        .strip());
        tenant.create("{'name': 'runaway'}");
        browser.click("nav a", "All tenants");
        browser.awaitText(".tenants tbody", "acme", "runaway", "MiB");
        browser.click(".tenants button", "Stop");
        browser.click("dialog button", "Stop");
        browser.awaitText(".tenants .badge", "stopped");
        browser.click("button", "Download usage");
        browser.await(() -> assertThat(downloads.resolve("usage.csv")).content().contains(",acme,"));
        browser.click(".tenants button", "Delete");
        browser.click("dialog button", "Delete");
        browser.await(
                () -> assertThat(tenant.get("/sandboxes/runaway").status()).isEqualTo(404));
    }

    private static void startAgain() throws Exception {
        server = Server.start(
                "serve", state, Map.of(), List.of("--runtime", "bubblewrap", "--port", "" + url.getPort()));
        server.url();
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
