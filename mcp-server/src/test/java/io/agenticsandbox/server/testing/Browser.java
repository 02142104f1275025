package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.Json;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.openqa.selenium.By;
import org.openqa.selenium.WebDriverException;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogEntry;
import org.openqa.selenium.logging.LogType;
import org.openqa.selenium.remote.RemoteWebDriver;

/** The system's Chromium, headless. Each step waits for the page, which changes in its own time. */
public final class Browser implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("browserPatience", 60));

    private final ChromeDriverService service;
    private final RemoteWebDriver driver;

    private Browser(ChromeDriverService service, RemoteWebDriver driver) {
        this.service = service;
        this.driver = driver;
    }

    public static Browser start(Path downloads) throws IOException, InterruptedException {
        ChromeOptions options = new ChromeOptions()
                .setBinary(program("chromium"))
                .addArguments(
                        "--headless",
                        "--window-size=1280,900",
                        // Chromium's own sandbox does not start for root, as in a container.
                        "--no-sandbox",
                        "--disable-dev-shm-usage",
                        "--disable-component-update",
                        "--no-proxy-server",
                        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
                .setExperimentalOption("prefs", Map.of("download.default_directory", downloads.toString()));
        options.setCapability("goog:loggingPrefs", Map.of(LogType.BROWSER, "SEVERE"));
        ChromeDriverService service = new ChromeDriverService.Builder()
                .usingDriverExecutable(program("chromedriver"))
                .usingAnyFreePort()
                .build();
        service.start();
        try {
            return new Browser(service, new RemoteWebDriver(service.getUrl(), options, false));
        } catch (RuntimeException e) {
            service.stop();
            throw e;
        }
    }

    /** Loads it anew, even if only its fragment differs. */
    public void open(URI page) {
        driver.get("about:blank");
        driver.get(page.toString());
    }

    /** Chromium's window has a least width, so a phone is emulated. Width 0 ends that. */
    public void emulateScreen(int width, int height) throws IOException, InterruptedException {
        String command = Json.text(Map.of(
                "cmd",
                width == 0 ? "Emulation.clearDeviceMetricsOverride" : "Emulation.setDeviceMetricsOverride",
                "params",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false)));
        try (HttpClient http = HttpClient.newBuilder()
                .proxy(HttpClient.Builder.NO_PROXY)
                .version(HttpClient.Version.HTTP_1_1)
                .build()) {
            HttpRequest request = HttpRequest.newBuilder(
                            URI.create(service.getUrl() + "/session/" + driver.getSessionId() + "/goog/cdp/execute"))
                    .POST(HttpRequest.BodyPublishers.ofString(command))
                    .build();
            assertThat(http.send(request, HttpResponse.BodyHandlers.discarding())
                            .statusCode())
                    .isEqualTo(200);
        }
    }

    /** Runs the steps with more windows open on this page. The last one is the current one meanwhile. */
    public void withWindows(int count, URI page, Eventually.Check steps) throws Exception {
        String first = driver.getWindowHandle();
        try {
            for (int index = 0; index < count; index++) {
                // A window that the page opens gets a copy of its token.
                driver.executeScript(
                        "window.open(arguments[0], '_blank', 'popup,width=1200,height=800')", page.toString());
            }
            driver.switchTo()
                    .window(driver.getWindowHandles().stream()
                            .filter(handle -> !handle.equals(first))
                            .toList()
                            .getLast());
            steps.run();
        } finally {
            driver.getWindowHandles().stream()
                    .filter(handle -> !handle.equals(first))
                    .forEach(handle -> driver.switchTo().window(handle).close());
            driver.switchTo().window(first);
        }
    }

    public Object evaluate(String expression, Object... arguments) {
        return driver.executeScript("return " + expression, arguments);
    }

    /** The text of each match that is displayed. */
    public List<String> texts(String selector) {
        List<?> texts = (List<?>) evaluate(
                "[...document.querySelectorAll(arguments[0])].filter(one => one.checkVisibility())"
                        + ".map(one => one.innerText)",
                selector);
        return texts.stream().map(String::valueOf).toList();
    }

    public void awaitText(String selector, String... parts) throws Exception {
        await(() -> assertThat(String.join("\n", texts(selector))).as(selector).contains(parts));
    }

    /** Clicks the first match whose text starts so. */
    public void click(String selector, String text) throws Exception {
        await(() -> driver.findElements(By.cssSelector(selector)).stream()
                .filter(one -> one.getText().startsWith(text) && one.isEnabled())
                .findFirst()
                .orElseThrow(() -> new AssertionError(text + " is not among " + texts(selector)))
                .click());
    }

    /** Into whatever has the focus. */
    public void type(CharSequence... keys) {
        driver.switchTo().activeElement().sendKeys(keys);
    }

    public void await(Eventually.Check check) throws Exception {
        Eventually.holds(PATIENCE, () -> {
            try {
                check.run();
            } catch (WebDriverException redrawn) {
                throw new AssertionError(redrawn);
            }
        });
    }

    /** Uncaught exceptions and breaches of the page's policy, since the last call. A failed request is neither. */
    public List<String> errors() {
        return driver.manage().logs().get(LogType.BROWSER).getAll().stream()
                .map(LogEntry::getMessage)
                .filter(message ->
                        !message.contains("Failed to load resource") && !message.contains("WebSocket connection to"))
                .toList();
    }

    @Override
    public void close() {
        try {
            driver.quit();
        } finally {
            // The service's close() alone leaves chromedriver running.
            service.stop();
        }
    }

    private static File program(String name) throws IOException, InterruptedException {
        Command.Outcome found = Command.run("sh", "-c", "command -v " + name);
        if (found.exitCode() != 0) {
            Runtimes.skipOutsideCi(name + " is not installed. Debian has it in chromium and chromium-driver.");
        }
        return new File(found.stdout().strip());
    }
}
