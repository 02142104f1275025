package io.agenticsandbox.server.e2b;

import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.Cell;
import io.agenticsandbox.RunResult;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.Work;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.TextDecoder;
import io.agenticsandbox.server.web.Responses;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Runs one cell and streams its events as JSON lines. If the client disconnects, the cell is interrupted. */
final class Execution {
    /** How long output is buffered. print writes a line in pieces, but SDK users expect one event per line. */
    private static final Duration GATHERING_TIME = Duration.ofMillis(30);

    /**
     * Matches E2B's interval. SDK timeouts count from the last byte, so frequent keepalives would defeat short
     * timeouts.
     */
    private static final Duration KEEPALIVE_INTERVAL = Duration.ofSeconds(5);

    private static final int MAX_GATHERED = 64 << 10;
    private static final int MAX_WAITING = 16;
    private static final Map<String, String> FORMATS = Map.ofEntries(
            Map.entry("text/plain", "text"),
            Map.entry("text/html", "html"),
            Map.entry("text/markdown", "markdown"),
            Map.entry("text/latex", "latex"),
            Map.entry("image/svg+xml", "svg"),
            Map.entry("image/png", "png"),
            Map.entry("image/jpeg", "jpeg"),
            Map.entry("application/pdf", "pdf"),
            Map.entry("application/json", "json"),
            Map.entry("application/javascript", "javascript"),
            Map.entry("e2b/data", "data"),
            Map.entry("e2b/chart", "chart"));

    /** A chunk of output. An empty stream name marks the end of the output. */
    private record Text(String stream, String text) {}

    private final HttpServletResponse response;
    private final BooleanSupplier stillAllowed;
    private final BlockingQueue<Text> output = new ArrayBlockingQueue<>(MAX_WAITING);
    private final Map<String, StringBuilder> gathered = new LinkedHashMap<>();
    private volatile Cell cell = new Cell(0, List.of());

    Execution(HttpServletResponse response, BooleanSupplier stillAllowed) {
        this.response = response;
        this.stillAllowed = stillAllowed;
    }

    void run(Sandbox sandbox, Work code) throws IOException, InterruptedException {
        TextDecoder stdout = new TextDecoder();
        TextDecoder stderr = new TextDecoder();
        Work work = code.withCellListener(shown -> cell = shown)
                .withListener((bytes, isStderr) ->
                        put(new Text(isStderr ? "stderr" : "stdout", (isStderr ? stderr : stdout).decode(bytes))));
        FutureTask<RunResult> task = new FutureTask<>(() -> {
            try {
                return sandbox.run(work);
            } finally {
                put(new Text("", ""));
            }
        });
        Thread worker = Thread.startVirtualThread(task);
        try {
            relayOutput();
            finish(task.get(), sandbox.notices());
        } catch (ExecutionException e) {
            E2bException refusal = E2bException.of(requireNonNullElse(e.getCause(), e));
            if (refusal.status == 502) {
                // The SDKs interpret a dropped stream as a sandbox that was killed during the call.
                response.flushBuffer();
                throw refusal;
            }
            if (!response.isCommitted()) {
                throw refusal;
            }
            sendError("SandboxError", String.valueOf(refusal.getMessage()), "");
        } finally {
            worker.interrupt();
            while (!worker.join(GATHERING_TIME)) {
                output.clear();
            }
        }
    }

    private void relayOutput() throws IOException, InterruptedException {
        Instant due = Instant.now().plus(KEEPALIVE_INTERVAL);
        while (stillAllowed.getAsBoolean()) {
            Text next = output.poll(
                    Math.min(Duration.between(Instant.now(), due).toMillis(), Responses.HEARTBEAT.toMillis()),
                    TimeUnit.MILLISECONDS);
            if (next != null && next.stream().isEmpty()) {
                sendGathered();
                return;
            }
            if (next != null) {
                due = gathered.isEmpty() ? Instant.now().plus(GATHERING_TIME) : due;
                int length = gathered.computeIfAbsent(next.stream(), any -> new StringBuilder())
                        .append(next.text())
                        .length();
                due = length > MAX_GATHERED ? Instant.now() : due;
            }
            if (!Instant.now().isBefore(due)) {
                if (gathered.isEmpty()) {
                    sendKeepalive();
                }
                sendGathered();
                due = Instant.now().plus(KEEPALIVE_INTERVAL);
            }
        }
        throw new E2bException(401, "The API key has been revoked.");
    }

    /** Writes twice, because only the second write detects that the client has closed the connection. */
    private void sendKeepalive() throws IOException, InterruptedException {
        send("keepalive", new JsonObject());
        Thread.sleep(GATHERING_TIME);
        send("keepalive", new JsonObject());
    }

    private void sendGathered() throws IOException {
        for (Map.Entry<String, StringBuilder> stream : gathered.entrySet()) {
            sendText(stream.getKey(), stream.getValue().toString());
        }
        gathered.clear();
    }

    private void finish(RunResult result, List<String> notices) throws IOException {
        send("number_of_executions", new JsonObject().put("execution_count", cell.number()));
        for (Cell.Display display : cell.displays()) {
            sendResult(display.data(), display.isValue());
        }
        // A JavaScript result is available only as text.
        if (cell.displays().stream().noneMatch(Cell.Display::isValue)
                && !result.result().isEmpty()) {
            sendResult(Map.of("text/plain", result.result()), true);
        }
        if (result.exception().isPresent()) {
            RunResult.Failure failure = result.exception().get();
            sendError(failure.name(), failure.message(), failure.traceback());
        } else if (result.timedOut() || result.exitCode().orElse(0) != 0) {
            sendError(
                    result.timedOut() ? "TimeoutError" : "ExitError",
                    result.timedOut()
                            ? "The code reached the server's --max-timeout."
                            : "exit code " + result.exitCode().orElse(0),
                    "");
        }
        // The protocol has no field for notices. Most notices explain a failure or a missing result.
        for (String notice : notices) {
            sendText("stderr", "[agentic-sandbox] " + notice + "\n");
        }
        send("end_of_execution", new JsonObject());
    }

    private void sendResult(Map<String, Object> bundle, boolean isValue) throws IOException {
        JsonObject result = new JsonObject().put("is_main_result", isValue);
        JsonObject extra = new JsonObject();
        bundle.forEach((type, form) ->
                (FORMATS.containsKey(type) ? result : extra).put(FORMATS.getOrDefault(type, type), form));
        // Strip the quotes from a string result, as E2B does.
        result.string("text")
                .filter(text -> text.matches("(?s)'.*'|\".*\""))
                .ifPresent(text -> result.put("text", text.substring(1, text.length() - 1)));
        send("result", result.put("extra", extra));
    }

    private void sendText(String stream, String text) throws IOException {
        if (!text.isEmpty()) {
            send(
                    stream,
                    new JsonObject()
                            .put("text", text)
                            .put("timestamp", ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now())));
        }
    }

    private void sendError(String name, String value, String traceback) throws IOException {
        send("error", new JsonObject().put("name", name).put("value", value).put("traceback", traceback));
    }

    /** Sends an event. Escapes three characters that JSON allows but the Python SDK treats as line breaks. */
    private void send(String type, JsonObject event) throws IOException {
        String line = event.put("type", type)
                .toString()
                .replace("\u0085", "\\u0085")
                .replace("\u2028", "\\u2028")
                .replace("\u2029", "\\u2029");
        Responses.stream(response, "application/json", line + "\n");
    }

    private void put(Text text) {
        try {
            output.put(text);
        } catch (InterruptedException clientGone) {
            Thread.currentThread().interrupt();
        }
    }
}
