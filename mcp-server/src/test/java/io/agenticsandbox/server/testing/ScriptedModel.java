package io.agenticsandbox.server.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;

/** A Messages API whose model runs one command with the Bash tool, and then says one thing when it is let. */
public final class ScriptedModel implements WebServer.Page {
    /** One request that the API got. */
    public record Asked(String apiKey, String body) {}

    private final String command;
    private final String lastWords;
    private final List<Asked> requests = new CopyOnWriteArrayList<>();
    private final CountDownLatch mayFinish = new CountDownLatch(1);

    public ScriptedModel(String command, String lastWords) {
        this.command = command;
        this.lastWords = lastWords;
    }

    public List<Asked> requests() {
        return List.copyOf(requests);
    }

    public void letFinish() {
        mayFinish.countDown();
    }

    @Override
    public void serve(Request request, Response response, OutputStream body) throws IOException, InterruptedException {
        String asked = Content.Source.asString(request, UTF_8);
        requests.add(new Asked(String.valueOf(request.getHeaders().get("x-api-key")), asked));
        response.getHeaders().put("Content-Type", "text/event-stream");
        if (asked.contains("\"type\":\"tool_result\"")) {
            mayFinish.await();
            stream(
                    body,
                    Map.of("type", "text", "text", ""),
                    Map.of("type", "text_delta", "text", lastWords),
                    "end_turn");
        } else {
            String input = new JsonObject().put("command", command).toString();
            stream(
                    body,
                    Map.of("type", "tool_use", "id", "toolu_1", "name", "Bash", "input", Map.of()),
                    Map.of("type", "input_json_delta", "partial_json", input),
                    "tool_use");
        }
    }

    private void stream(OutputStream body, Map<String, ?> block, Map<String, ?> delta, String stopReason)
            throws IOException {
        Map<String, Integer> usage = Map.of("input_tokens", 1, "output_tokens", 1);
        send(
                body,
                "message_start",
                Map.of(
                        "message",
                        Map.of(
                                "id",
                                "msg_" + requests.size(),
                                "type",
                                "message",
                                "role",
                                "assistant",
                                "model",
                                "scripted",
                                "content",
                                List.of(),
                                "usage",
                                usage)));
        send(body, "content_block_start", Map.of("index", 0, "content_block", block));
        send(body, "content_block_delta", Map.of("index", 0, "delta", delta));
        send(body, "content_block_stop", Map.of("index", 0));
        send(body, "message_delta", Map.of("delta", Map.of("stop_reason", stopReason), "usage", usage));
        send(body, "message_stop", Map.of());
    }

    private static void send(OutputStream body, String type, Map<String, ?> fields) throws IOException {
        JsonObject event = new JsonObject().put("type", type);
        fields.forEach(event::put);
        body.write(("event: " + type + "\ndata: " + event + "\n\n").getBytes(UTF_8));
    }
}
