package io.agenticsandbox.server.rest;

import io.agenticsandbox.Controls;
import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo;
import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.Sandboxes;
import io.agenticsandbox.Session;
import io.agenticsandbox.SessionOptions;
import io.agenticsandbox.Target;
import io.agenticsandbox.Work;
import io.agenticsandbox.schema.InvalidValueException;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.RestSchema;
import io.agenticsandbox.server.web.BlockingWebSocket;
import io.agenticsandbox.server.web.Responses;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** The WebSocket to a process or a port inside. Its first message says which. */
final class StreamRoute {
    private static final int MAX_PER_SANDBOX = 256;

    private final Sandboxes sandboxes;
    private final RestSchema schema;
    private final Map<String, Integer> openBySandbox = new ConcurrentHashMap<>();

    StreamRoute(Sandboxes sandboxes, RestSchema schema) {
        this.schema = schema;
        this.sandboxes = sandboxes;
    }

    void addTo(Handlers routes) {
        routes.does("openStream", call -> {
            String id = call.controls().info().id();
            BlockingWebSocket.accept(
                    call.request(), call.response(), call.stillAllowed(), socket -> serve(socket, call.options(), id));
        });
    }

    private void serve(BlockingWebSocket socket, SessionOptions caller, String id)
            throws IOException, InterruptedException {
        try (Session session = sandboxes.session(caller)) {
            if (openBySandbox.merge(id, 1, Integer::sum) > MAX_PER_SANDBOX) {
                throw new SandboxException(
                        ErrorCode.QUOTA_EXCEEDED,
                        "A sandbox may have " + MAX_PER_SANDBOX + " open streams. Close one.");
            }
            JsonObject request = schema.decodeStreamRequest(StreamRelay.parse(socket.receive()));
            try (Sandbox sandbox = session.acquire(Target.existing(id))) {
                open(socket, sandbox, session.controls(id), request);
            }
        } catch (RuntimeException e) {
            SandboxException refusal = RestErrors.coded(e);
            socket.send(RestErrors.body(refusal.code(), refusal.getMessage()).put("type", "error"));
        } finally {
            openBySandbox.computeIfPresent(id, (any, count) -> count == 1 ? null : count - 1);
        }
    }

    private static void open(BlockingWebSocket socket, Sandbox sandbox, Controls controls, JsonObject request)
            throws IOException, InterruptedException {
        if (Stream.of("command", "process", "port").filter(request::has).count() > 1) {
            throw new InvalidValueException("Send only one of command, process and port.");
        }
        long window = request.integer("window").orElse(0L);
        if (request.has("command")) {
            try (SandboxStream stream = sandbox.start(workOf(request))) {
                new StreamRelay(socket, sandbox, stream, window).runAndHangUp();
            }
        } else if (request.has("process") || request.has("port")) {
            try (SandboxStream stream = request.has("port")
                    ? sandbox.connect(request.integer("port").orElseThrow().intValue())
                    : sandbox.attach(request.text("process"))) {
                new StreamRelay(socket, sandbox, stream, window).run();
            }
        } else {
            keepAwake(socket, controls);
        }
    }

    private static void keepAwake(BlockingWebSocket socket, Controls controls)
            throws IOException, InterruptedException {
        socket.discardInput();
        socket.send(Map.of("type", "started"));
        while (controls.info().state() == SandboxInfo.State.RUNNING) {
            Thread.sleep(Responses.HEARTBEAT);
        }
        throw new SandboxException(ErrorCode.SANDBOX_LOST, "The sandbox has stopped.");
    }

    private static Work workOf(JsonObject request) {
        Work work = request.string("command")
                .map(Work::shell)
                .orElseGet(() -> Work.arguments(request.strings("command")))
                .withEnv(request.stringMap("env"));
        work = request.string("cwd").map(work::withCwd).orElse(work);
        work = request.string("user").map(work::withUser).orElse(work);
        return request.flag("tty") ? work.withTerminalSize(StreamRelay.sizeOf(request)) : work;
    }
}
