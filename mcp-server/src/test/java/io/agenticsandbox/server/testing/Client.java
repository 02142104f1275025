package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** JSON-RPC with no SDK in between, so that a test can send what an SDK would not. */
public abstract class Client {
    private final AtomicInteger lastId = new AtomicInteger();
    private final Map<Object, CompletableFuture<JsonObject>> waiting = new ConcurrentHashMap<>();
    private final BlockingQueue<JsonObject> unasked = new LinkedBlockingQueue<>();

    /** A request that was sent. */
    public record Pending(int id, CompletableFuture<JsonObject> message) {
        public Reply reply(Duration patience) throws Exception {
            JsonObject answer = message.get(patience.toMillis(), TimeUnit.MILLISECONDS);
            assertThat(answer.get("error")).isNull();
            return new Reply(answer.object("result"));
        }

        public Reply reply() throws Exception {
            return reply(Duration.ofMinutes(10));
        }
    }

    public abstract void send(JsonObject message) throws IOException;

    protected final void receive(JsonObject message) {
        CompletableFuture<JsonObject> request = message.has("id") ? waiting.remove(message.get("id")) : null;
        if (request == null) {
            unasked.add(message);
        } else {
            request.complete(message);
        }
    }

    protected final void failAll(Exception cause) {
        waiting.values().forEach(request -> request.completeExceptionally(cause));
    }

    /** Notifications, and replies to nothing that this client asked. */
    public final BlockingQueue<JsonObject> unasked() {
        return unasked;
    }

    public final Pending request(String method, Map<String, ?> params) throws IOException {
        Pending pending = new Pending(lastId.incrementAndGet(), new CompletableFuture<>());
        waiting.put(pending.id(), pending.message());
        send(new JsonObject()
                .put("jsonrpc", "2.0")
                .put("id", pending.id())
                .put("method", method)
                .put("params", params));
        return pending;
    }

    public final JsonObject initialize() throws Exception {
        return request("initialize", Map.of("protocolVersion", "2025-06-18"))
                .reply()
                .result();
    }

    public final void cancel(Pending pending) throws IOException {
        send(new JsonObject()
                .put("jsonrpc", "2.0")
                .put("method", "notifications/cancelled")
                .put("params", Map.of("requestId", pending.id())));
    }

    /** The arguments are names and values in turn. */
    public final Pending begin(String tool, Object... arguments) throws IOException {
        JsonObject named = new JsonObject();
        for (int index = 0; index < arguments.length; index += 2) {
            named.put((String) arguments[index], arguments[index + 1]);
        }
        return request("tools/call", Map.of("name", tool, "arguments", named));
    }

    public final JsonObject call(String tool, Object... arguments) throws Exception {
        return begin(tool, arguments).reply().fields();
    }

    public final String refusal(String tool, Object... arguments) throws Exception {
        return begin(tool, arguments).reply().error();
    }

    /** The value of Python code that must not raise. */
    public final String python(String code) throws Exception {
        JsonObject result = call("run_code", "code", code);
        assertThat(result.get("exception")).isNull();
        return result.text("result");
    }

    /** The output of a command that must succeed. */
    public final String shell(String command) throws Exception {
        JsonObject result = call("exec", "command", command, "timeout", 600);
        assertThat(result.get("exit_code")).as(result.toString()).isEqualTo(0);
        return result.text("stdout");
    }
}
