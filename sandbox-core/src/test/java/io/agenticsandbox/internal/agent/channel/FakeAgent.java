package io.agenticsandbox.internal.agent.channel;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.testing.MemoryPipe;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** The agent's end of a channel, in memory. It answers each request as its script says. */
public final class FakeAgent {
    /** Runs on the agent's one thread, once a request has been opened. */
    public interface Script {
        /** False leaves the request to the usual answer. */
        boolean answer(FakeAgent agent, int stream, JsonObject request);
    }

    private final MemoryPipe toHost = new MemoryPipe();
    private final MemoryPipe fromHost = new MemoryPipe();
    private final Map<Integer, JsonObject> awaitingInput = new HashMap<>();
    private final Set<Integer> endless = new HashSet<>();
    private volatile Script script = (agent, stream, request) -> false;
    private volatile String owner = "";
    private volatile int acceptStream;

    public Channel connect() throws ChannelClosedException, InterruptedException {
        send(0, Frame.Type.HELLO, Frame.EMPTY);
        Thread.startVirtualThread(this::serve);
        return Channel.open(new Connection(toHost.input(), fromHost, this::die), Frame.EMPTY, Duration.ofMinutes(1));
    }

    public void follow(Script value) {
        script = value;
    }

    /** A command's output is its owner and its line, so that an answer shows where it came from. */
    public void belongTo(String sandbox) {
        owner = sandbox;
    }

    public void die() {
        toHost.close();
        fromHost.close();
    }

    /** The host's open request for the sandbox's next connection. */
    public int acceptStream() {
        return acceptStream;
    }

    public void sendRaw(byte[] bytes) {
        toHost.write(bytes, 0, bytes.length);
    }

    public void send(int stream, Frame.Type type, byte[] payload) {
        try {
            new Frame(stream, type, payload).write(toHost);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public void exit(int stream, String json) {
        send(stream, Frame.Type.EXIT, json.getBytes(UTF_8));
    }

    /** Sends data as fast as the window allows, until the request is cancelled. */
    public void sendEndlessly(int stream) {
        endless.add(stream);
        send(stream, Frame.Type.DATA, new byte[Frame.WINDOW / 2]);
    }

    private void serve() {
        try (DataInputStream input = new DataInputStream(fromHost.input())) {
            while (true) {
                take(Frame.read(input));
            }
        } catch (IOException ended) {
            die();
        }
    }

    private void take(Frame frame) throws IOException {
        int stream = frame.stream();
        switch (frame.type()) {
            case OPEN -> {
                JsonObject request = JsonObject.of(Json.parse(frame.payload()));
                if (request.text("op").equals("accept")) {
                    acceptStream = stream;
                } else if (!script.answer(this, stream, request)) {
                    awaitingInput.put(stream, request);
                }
            }
            case END -> answerUsually(stream);
            case CANCEL -> {
                if (endless.remove(stream)) {
                    exit(stream, "{}");
                }
                answerUsually(stream);
            }
            case CREDIT -> {
                if (endless.contains(stream)) {
                    sendEndlessly(stream);
                }
            }
            case HELLO, DATA, ERROR_DATA, EXIT -> {}
        }
    }

    private void answerUsually(int stream) {
        JsonObject request = awaitingInput.remove(stream);
        if (request != null) {
            Map<String, String> stdout = Map.of("head", owner + " " + request.text("command"));
            exit(stream, Json.text(Map.of("exit_code", 0, "stdout", stdout)));
        }
    }
}
