package io.agenticsandbox.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * An SDK of another language, in a script from {@code src/test/bridges} that speaks lines of JSON.
 *
 * <p>The script connects and prints {@code {version, tools}}. It then reads {@code {id, tool, arguments}} or
 * {@code {id, cancel}}, and prints {@code {id}} with one of {@code progress}, {@code reply} and {@code failure}.
 */
final class BridgedClient implements SdkClient {
    private final Process process;
    private final Path log;
    private final PrintStream requests;
    private final CompletableFuture<JsonNode> greeting = new CompletableFuture<>();
    private final Map<Integer, Call> calls = new ConcurrentHashMap<>();
    private final AtomicInteger lastId = new AtomicInteger();

    BridgedClient(List<String> command, Path log) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command).redirectError(log.toFile());
        builder.environment().put(HttpServer.TOKEN_VARIABLE, HttpServer.TOKEN);
        this.process = builder.start();
        this.log = log;
        this.requests = new PrintStream(process.getOutputStream(), true, UTF_8);
        Thread.ofPlatform().daemon().start(this::readEvents);
    }

    @Override
    public String protocolVersion() {
        return greeting().path("version").asText();
    }

    @Override
    public List<String> toolNames() {
        return greeting().path("tools").valueStream().map(JsonNode::asText).toList();
    }

    @Override
    public Call start(String tool, Map<String, Object> arguments) {
        greeting();
        int id = lastId.incrementAndGet();
        Call call = new Call(
                new CompletableFuture<>(), new CompletableFuture<>(), () -> send(Map.of("id", id, "cancel", true)));
        calls.put(id, call);
        send(Map.of("id", id, "tool", tool, "arguments", arguments));
        return call;
    }

    @Override
    public void close() throws IOException {
        requests.close();
        process.onExit().completeOnTimeout(process, 30, TimeUnit.SECONDS).join();
        Command.stop(process);
        if (process.exitValue() != 0) {
            throw new IOException("The client did not close cleanly:\n" + Files.readString(log));
        }
    }

    private JsonNode greeting() {
        return greeting.orTimeout(2, TimeUnit.MINUTES).join();
    }

    private void send(Map<String, Object> request) {
        JsonNode line = JSON.valueToTree(request);
        requests.println(line);
    }

    private void readEvents() {
        try (BufferedReader events = process.inputReader(UTF_8)) {
            for (String line = events.readLine(); line != null; line = events.readLine()) {
                deliver(JSON.readTree(line));
            }
            throw new IOException("The client exited:\n" + Files.readString(log));
        } catch (IOException failure) {
            greeting.completeExceptionally(failure);
            calls.values().forEach(call -> call.reply().completeExceptionally(failure));
        }
    }

    private void deliver(JsonNode event) {
        Call call = calls.get(event.path("id").asInt());
        if (call == null) {
            greeting.complete(event);
        } else if (event.has("progress")) {
            call.firstProgress().complete(event.get("progress").asDouble());
        } else if (event.has("reply")) {
            call.reply().complete(event.get("reply"));
        } else {
            call.reply()
                    .completeExceptionally(new IOException(event.path("failure").asText()));
        }
    }
}
