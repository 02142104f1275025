package io.agenticsandbox.server.rest;

import io.agenticsandbox.ProcessRequest;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.web.BlockingWebSocket;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** Copies between a WebSocket and a stream inside. Binary messages carry the bytes, and JSON messages everything else. */
final class StreamRelay {
    private static final byte STDOUT = 1;
    private static final byte STDERR = 2;

    private final BlockingWebSocket socket;
    private final Sandbox sandbox;
    private final SandboxStream stream;
    /** One permit for each message that a client with a window can still take. Null for other clients. */
    private final @Nullable Semaphore window;

    private final Thread sender = Thread.currentThread();
    private volatile @Nullable RuntimeException inputFailure;

    /** A browser reads a WebSocket as fast as it can, so it sets a window and acknowledges each binary message. */
    StreamRelay(BlockingWebSocket socket, Sandbox sandbox, SandboxStream stream, long window) {
        this.socket = socket;
        this.sandbox = sandbox;
        this.stream = stream;
        this.window = window == 0 ? null : new Semaphore((int) window);
    }

    static JsonObject parse(BlockingWebSocket.Message message) {
        try {
            if (message instanceof BlockingWebSocket.Text text
                    && Json.parse(text.text()) instanceof Map<?, ?> members) {
                return JsonObject.of(members);
            }
        } catch (IOException notJson) {
            // The same advice fits.
        }
        throw new InvalidValueException("The first message, and every text message, must be a JSON object.");
    }

    static Terminal.Size sizeOf(JsonObject message) {
        return new Terminal.Size(
                Math.clamp(message.integer("rows").orElse((long) Terminal.Size.DEFAULT.rows()), 1, 1000),
                Math.clamp(message.integer("columns").orElse((long) Terminal.Size.DEFAULT.columns()), 1, 1000));
    }

    /** For a process that the stream started. If the client leaves first, the process gets SIGHUP, as under a terminal. */
    void runAndHangUp() throws IOException, InterruptedException {
        boolean hasEnded = false;
        try {
            run();
            hasEnded = true;
        } finally {
            if (!hasEnded) {
                hangUp();
            }
        }
    }

    void run() throws IOException, InterruptedException {
        JsonObject started = new JsonObject().put("type", "started");
        stream.process()
                .ifPresent(process -> started.put("process", process.process()).put("pid", process.pid()));
        socket.send(started.putIfSet("notices", sandbox.notices()));
        socket.startReader(this::copyInput);
        try {
            copyOutput();
        } catch (InterruptedException e) {
            RuntimeException failure = inputFailure;
            if (failure != null) {
                throw failure;
            }
            throw e;
        }
    }

    private void copyOutput() throws IOException, InterruptedException {
        while (true) {
            SandboxStream.Item item = stream.next(Duration.ofDays(1)).orElse(null);
            if (item instanceof SandboxStream.End end) {
                socket.send(new JsonObject().put("type", "exit").put("exit_code", end.exitCode()));
                return;
            }
            if (item instanceof SandboxStream.Output output) {
                send(output);
            }
        }
    }

    private void send(SandboxStream.Output output) throws IOException, InterruptedException {
        if (output.bytes().length == 0) {
            socket.send(Map.of("type", "end_output"));
            return;
        }
        if (window != null) {
            window.acquire();
        }
        socket.sendBytes(output.isStderr() ? STDERR : STDOUT, output.bytes());
    }

    private void copyInput() throws InterruptedException {
        try {
            while (socket.isOpen()) {
                BlockingWebSocket.Message message = socket.receive();
                if (message instanceof BlockingWebSocket.Binary binary) {
                    stream.write(binary.bytes().array(), 0, binary.bytes().limit());
                } else {
                    obey(parse(message));
                }
            }
        } catch (SandboxException | InvalidValueException e) {
            inputFailure = e;
            sender.interrupt();
        }
    }

    private void obey(JsonObject message) throws InterruptedException {
        switch (message.text("type")) {
            case "end_input" -> stream.endInput();
            case "ack" -> Optional.ofNullable(window).ifPresent(Semaphore::release);
            case "resize" ->
                sandbox.process(request(ProcessRequest.Action.WRITE).withTerminalSize(sizeOf(message)));
            case "signal" -> sandbox.process(request(ProcessRequest.Action.KILL).withSignal(message.text("signal")));
            default -> throw new InvalidValueException("A message's type must be end_input, resize, signal or ack.");
        }
    }

    private ProcessRequest request(ProcessRequest.Action action) {
        return ProcessRequest.of(
                stream.process()
                        .orElseThrow(() -> new InvalidValueException("A port takes no resize and no signal."))
                        .process(),
                action);
    }

    /** On a thread of its own, because this one is about to be interrupted. A call to a stopped sandbox would start it. */
    private void hangUp() {
        Runnable signal = () -> {
            try {
                if (sandbox.info().state() == SandboxInfo.State.RUNNING) {
                    sandbox.process(request(ProcessRequest.Action.KILL).withSignal("HUP"));
                }
            } catch (SandboxException | InterruptedException gone) {
                // The process has ended with its machine.
            }
        };
        CompletableFuture.runAsync(signal, Thread::startVirtualThread).join();
    }
}
