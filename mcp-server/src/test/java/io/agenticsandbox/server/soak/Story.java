package io.agenticsandbox.server.soak;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.schema.JsonObject;
import java.io.EOFException;
import java.net.Socket;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What one client does with one sandbox, from its creation to its deletion. Every answer must hold the story's nonce. */
record Story(Calls calls, String nonce) {
    enum Kind {
        EPHEMERAL_CODE(8),
        EPHEMERAL_COMMAND(6),
        NAMED(2),
        STOPPED_AND_STARTED(1),
        FAMILY(1),
        VANISHING(1);

        final int weight;

        Kind(int weight) {
            this.weight = weight;
        }
    }

    static final String VANISHED = "fault: clients vanished";

    private static final int TIMEOUT_SECONDS = 600;

    void play(Kind kind) throws Exception {
        switch (kind) {
            case EPHEMERAL_CODE ->
                expect(calls.tool(
                        "run_code",
                        "ephemeral",
                        true,
                        "timeout",
                        TIMEOUT_SECONDS,
                        "code",
                        "seen = globals().get('seen', '') + '" + nonce + "'; print(seen, end='')"));
            case EPHEMERAL_COMMAND ->
                expect(calls.tool(
                        "exec", "ephemeral", true, "timeout", TIMEOUT_SECONDS, "command", "ls; cat", "stdin", nonce));
            case NAMED -> named();
            case STOPPED_AND_STARTED -> stoppedAndStarted();
            case FAMILY -> family();
            case VANISHING -> vanishing();
        }
    }

    private void named() throws Exception {
        createByName();
        assertThat(calls.insist(() -> calls.tool("read_file", "sandbox", nonce, "path", "nonce"))
                        .text("content"))
                .isEqualTo(nonce);
        expect(calls.insist(
                () -> calls.tool("exec", "sandbox", nonce, "command", "cat *", "timeout", TIMEOUT_SECONDS)));
        deleteByName();
    }

    private void stoppedAndStarted() throws Exception {
        String path = createByRest();
        calls.insist(() -> calls.post(path + "/stop", ""));
        calls.insist(() -> calls.post(path + "/start", ""));
        expectFile(path);
        delete(path);
    }

    private void family() throws Exception {
        createByName();
        try {
            JsonObject child = calls.tool(
                            "spawn_child", "sandbox", nonce, "command", "cat *", "timeout", TIMEOUT_SECONDS)
                    .objects("children")
                    .getFirst();
            if (child.has("error")) {
                calls.tally().refused(Refused.parse(child.text("error")));
            } else {
                expect(child);
            }
        } catch (Refused allowed) {
            // Whether or not the child was made, it must go with its parent.
        }
        expect(calls.insist(
                () -> calls.tool("exec", "sandbox", nonce, "command", "cat *", "timeout", TIMEOUT_SECONDS)));
        deleteByName();
    }

    private void vanishing() throws Exception {
        String path = createByRest();
        String command = "{\"command\": \"echo begun; sleep 3600\"}";
        calls.insist(() -> vanish("POST", path + "/exec", command, command.length(), "stdout"));
        calls.insist(() -> vanish("PUT", path + "/files?path=nonce", "half", 1 << 20, ""));
        expectFile(path);
        delete(path);
    }

    /** Sends a body, which may be shorter than announced, waits for a word, and resets the connection. */
    private boolean vanish(String method, String path, String body, int announced, String awaited) throws Exception {
        return calls.once(api -> {
            try (Socket socket = new Socket(api.server().getHost(), api.server().getPort())) {
                socket.setSoLinger(true, 0);
                socket.getOutputStream()
                        .write(String.join(
                                        "\r\n",
                                        method + " /api/v1" + path + " HTTP/1.1",
                                        "Host: " + api.server().getAuthority(),
                                        "Authorization: Bearer " + api.token(),
                                        "Accept: text/event-stream",
                                        "Connection: close",
                                        "Content-Length: " + announced,
                                        "",
                                        body)
                                .getBytes(UTF_8));
                StringBuilder heard = new StringBuilder();
                while (heard.indexOf(awaited) < 0) {
                    int next = socket.getInputStream().read();
                    if (next < 0) {
                        Matcher code = Pattern.compile("\"code\": ?\"(\\w+)\"").matcher(heard);
                        if (code.find()) {
                            throw Refused.parse(code.group(1) + ": " + heard);
                        }
                        throw new EOFException(heard.toString());
                    }
                    heard.append((char) next);
                }
            }
            calls.tally().add(VANISHED, 1);
            return true;
        });
    }

    private void createByName() throws Exception {
        calls.insist(() -> calls.tool("write_file", "sandbox", nonce, "path", "nonce", "content", nonce));
    }

    /** The key keeps a create whose answer was lost from leaving a second sandbox. */
    private String createByRest() throws Exception {
        String path = "/sandboxes/"
                + calls.insist(() -> calls.rest(
                                api -> api.with("Idempotency-Key", nonce).post("/sandboxes", "{}")))
                        .json()
                        .text("id");
        calls.insist(() -> calls.rest(api -> api.send("PUT", path + "/files?path=nonce", nonce)));
        return path;
    }

    private void expectFile(String path) throws Exception {
        expect(calls.insist(
                () -> calls.post(path + "/exec", "{'command': 'cat nonce', 'timeout': " + TIMEOUT_SECONDS + "}")));
    }

    private void deleteByName() throws Exception {
        delete(() -> calls.tool("delete_sandbox", "sandbox", nonce));
    }

    private void delete(String path) throws Exception {
        delete(() -> calls.rest(api -> api.delete(path)));
    }

    private void delete(Callable<?> deletion) throws Exception {
        AtomicInteger tries = new AtomicInteger();
        calls.insist(() -> {
            boolean isRepeat = tries.getAndIncrement() > 0;
            try {
                deletion.call();
            } catch (Refused refusal) {
                if (!(isRepeat && refusal.isNotFound())) {
                    throw refusal;
                }
            }
            return true;
        });
    }

    private void expect(JsonObject result) {
        assertThat(result.get("stdout")).as(result.toString()).isEqualTo(nonce);
        calls.tally().lived(result.text("sandbox"));
    }
}
