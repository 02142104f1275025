package io.agenticsandbox.server.e2b;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;

import io.agenticsandbox.ProcessInfo;
import io.agenticsandbox.ProcessRequest;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.Work;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** envd's process.Process. Each command runs as a background process whose label holds its E2B description. */
record ProcessService(RpcCall rpc, Sandbox sandbox) {
    private static final int MAX_LABEL_LENGTH = 16_000;

    /** Delays the kill, so that the stream reports the timeout before the process dies. */
    private static final Duration KILL_DELAY = Duration.ofMillis(100);

    void serve() throws IOException, InterruptedException {
        Instant began = Instant.now();
        switch (rpc.method()) {
            case "Start" -> rpc.stream(() -> start(rpc.receiveOne(), began));
            case "Connect" -> rpc.stream(() -> connect(rpc.receiveOne(), began));
            case "StreamInput" -> rpc.stream(this::streamInput);
            case "List" ->
                rpc.http()
                        .answer(
                                200,
                                Map.of(
                                        "processes",
                                        running()
                                                .map(process -> listed(process))
                                                .toList()));
            default -> {
                act(rpc.http().json());
                rpc.http().answer(200, Map.of());
            }
        }
    }

    private void start(JsonObject request, Instant began) throws IOException, InterruptedException {
        JsonObject config = request.object("process");
        Optional<String> user = Users.of(rpc.http());
        Work work = Work.arguments(Stream.concat(Stream.of(config.text("cmd")), config.strings("args").stream())
                        .toList())
                .withEnv(config.stringMap("envs"))
                .withCwd(Users.resolve(user, config.text("cwd")))
                .withLabel(labelOf(request))
                .withLogged(true);
        work = user.map(work::withUser).orElse(work);
        work = rpc.timeout().map(KILL_DELAY::plus).map(work::withTimeout).orElse(work);
        work = request.has("pty") ? work.withTerminalSize(sizeOf(request)) : work;
        try (SandboxStream stream = sandbox.start(work)) {
            if (Boolean.FALSE.equals(request.get("stdin")) && !work.tty()) {
                stream.endInput();
            }
            relay(stream, work.tty(), began);
        } catch (SandboxException e) {
            // The SDKs interpret not_found as a missing process, but here the folder or user is missing.
            throw e.code() == NOT_FOUND ? new E2bException(400, e.getMessage()) : e;
        }
    }

    private void connect(JsonObject request, Instant began) throws IOException, InterruptedException {
        ProcessInfo process = select(request);
        try (SandboxStream stream = sandbox.attach(process.process())) {
            relay(stream, descriptionOf(process).flag("pty"), began);
        }
    }

    private void relay(SandboxStream stream, boolean isTerminal, Instant began)
            throws IOException, InterruptedException {
        send("start", new JsonObject().put("pid", stream.process().orElseThrow().pid()));
        while (true) {
            switch (stream.next(rpc.nextWait(began)).orElse(null)) {
                case null -> send("keepalive", new JsonObject());
                case SandboxStream.Output output ->
                    send(
                            "data",
                            new JsonObject()
                                    .put(
                                            isTerminal ? "pty" : output.isStderr() ? "stderr" : "stdout",
                                            Base64.getEncoder().encodeToString(output.bytes())));
                case SandboxStream.End end -> {
                    String status =
                            end.wasSignalled() ? "signal: " + (end.exitCode() - 128) : "exit status " + end.exitCode();
                    send(
                            "end",
                            new JsonObject()
                                    .put("exitCode", end.wasSignalled() ? -1 : end.exitCode())
                                    .put("exited", !end.wasSignalled())
                                    .put("status", status)
                                    .put("error", end.exitCode() == 0 ? null : status));
                    return;
                }
            }
        }
    }

    private void streamInput() throws IOException, InterruptedException {
        ProcessRequest write = ProcessRequest.of(
                select(rpc.receive().orElseGet(JsonObject::new).object("start")).process(),
                ProcessRequest.Action.WRITE);
        for (Optional<JsonObject> next = rpc.receive();
                next.isPresent() && rpc.stillAllowed().getAsBoolean();
                next = rpc.receive()) {
            if (next.get().has("data")) {
                sandbox.process(write.withInputBytes(inputOf(next.get().object("data"))));
            }
        }
        rpc.send(new JsonObject());
    }

    private void act(JsonObject request) throws InterruptedException {
        String process = select(request).process();
        ProcessRequest write = ProcessRequest.of(process, ProcessRequest.Action.WRITE);
        sandbox.process(
                switch (rpc.method()) {
                    case "SendInput" -> write.withInputBytes(inputOf(request));
                    case "CloseStdin" -> write.withCloseStdin(true);
                    case "Update" -> request.has("pty") ? write.withTerminalSize(sizeOf(request)) : write;
                    case "SendSignal" ->
                        ProcessRequest.of(process, ProcessRequest.Action.KILL)
                                .withSignal(
                                        String.valueOf(request.get("signal")).replace("SIGNAL_", ""));
                    default -> throw E2bException.unsupported(rpc.method());
                });
    }

    private ProcessInfo select(JsonObject request) throws InterruptedException {
        JsonObject selector = request.object("process");
        return running()
                .filter(process -> selector.has("tag")
                        ? descriptionOf(process).string("tag").equals(selector.string("tag"))
                        : selector.integer("pid").orElse(0L) == process.pid())
                .findFirst()
                .orElseThrow(() -> new E2bException(404, "No such process is running."));
    }

    private Stream<ProcessInfo> running() throws InterruptedException {
        return sandbox.processes().stream().filter(process -> process.exitCode().isEmpty());
    }

    private void send(String kind, JsonObject event) throws IOException {
        rpc.send(new JsonObject().put("event", new JsonObject().put(kind, event)));
    }

    private static JsonObject listed(ProcessInfo process) {
        JsonObject description = descriptionOf(process);
        return new JsonObject()
                .put("pid", process.pid())
                .put("config", description.object("config"))
                .put("tag", description.get("tag"));
    }

    private static String labelOf(JsonObject request) {
        JsonObject label = new JsonObject()
                .put("config", request.object("process"))
                .put("tag", request.get("tag"))
                .putIfSet("pty", request.has("pty"));
        return (label.toString().length() > MAX_LABEL_LENGTH
                        ? label.put(
                                "config",
                                Map.of("cmd", request.object("process").text("cmd")))
                        : label)
                .toString();
    }

    /** A process that another API started has no label. */
    private static JsonObject descriptionOf(ProcessInfo process) {
        try {
            return JsonObject.of(Json.parse(process.label()));
        } catch (IOException e) {
            return new JsonObject().put("config", Map.of("cmd", process.command()));
        }
    }

    private static Terminal.Size sizeOf(JsonObject request) {
        JsonObject size = request.object("pty").object("size");
        return new Terminal.Size(
                size.integer("rows").orElse(0L).intValue(),
                size.integer("cols").orElse(0L).intValue());
    }

    private static byte[] inputOf(JsonObject message) {
        JsonObject input = message.object("input");
        try {
            return Base64.getDecoder().decode(input.string("stdin").orElse(input.text("pty")));
        } catch (IllegalArgumentException e) {
            throw new E2bException(400, "The input is not valid base64.");
        }
    }
}
