package io.agenticsandbox.server.rest;

import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;

/** Interactive shells. They use a stream and POSTs, which can carry the token. A browser's WebSocket cannot. */
final class TerminalRoutes {
    private static final int MAX_PER_SANDBOX = 16;

    record Opened(String terminal) {}

    record Screen(String data) {}

    record Ended(int exitCode) {}

    private final Map<String, RemoteTerminal> open = new ConcurrentHashMap<>();

    void addTo(Handlers routes) {
        routes.does("openTerminal", call -> LiveCall.stream(call, events -> runShell(call, events)));
        routes.does("type", call -> {
            String sandbox = call.controls().info().id();
            Optional.ofNullable(open.get(call.path().text("terminal")))
                    .filter(terminal -> terminal.sandboxId.equals(sandbox))
                    .orElseThrow(() -> new SandboxException(NOT_FOUND, "The terminal has ended. Open another."))
                    .accept(call.bind(RemoteTerminal.Input.class));
        });
    }

    private Ended runShell(RestCall call, BiConsumer<String, Object> events) throws InterruptedException {
        try (Sandbox sandbox = call.acquire()) {
            if (open.values().stream()
                            .filter(other -> other.sandboxId.equals(sandbox.id()))
                            .count()
                    >= MAX_PER_SANDBOX) {
                throw new SandboxException(
                        QUOTA_EXCEEDED, "A sandbox may have " + MAX_PER_SANDBOX + " terminals. Close one.");
            }
            String id = UUID.randomUUID().toString();
            RemoteTerminal terminal = new RemoteTerminal(
                    sandbox.id(),
                    bytes -> events.accept(
                            "screen", new Screen(Base64.getEncoder().encodeToString(bytes))));
            terminal.accept(call.bind(RemoteTerminal.Input.class));
            open.put(id, terminal);
            try {
                events.accept("terminal", new Opened(id));
                return new Ended(sandbox.shell(terminal));
            } finally {
                open.remove(id);
                terminal.hangUp();
            }
        }
    }
}
