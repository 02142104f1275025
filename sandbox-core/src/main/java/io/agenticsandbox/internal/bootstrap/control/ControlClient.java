package io.agenticsandbox.internal.bootstrap.control;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.DENIED;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.ErrorCode.SANDBOX_LOST;
import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.internal.agent.TerminalInput;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reaches the servers that run on one state folder. */
public record ControlClient(Path stateDir) {
    public int shell(String reference, Terminal terminal) throws InterruptedException {
        try {
            Map<String, Path> servers = new TreeMap<>();
            askAll(new JsonObject().put("op", "find").put("sandbox", reference))
                    .forEach((server, answer) -> answer.strings("ids").forEach(id -> servers.put(id, server)));
            if (servers.size() != 1) {
                throw servers.isEmpty()
                        ? new SandboxException(
                                NOT_FOUND,
                                "No server on " + stateDir + " has a sandbox " + quote(reference)
                                        + ". Leave the name out for a fresh one.")
                        : new SandboxException(
                                CONFLICT,
                                "Several sandboxes have that name. Pass one of " + String.join(", ", servers.keySet())
                                        + ".");
            }
            String id = servers.keySet().iterator().next();
            try (ControlSocket socket = connect(requireNonNull(servers.get(id)));
                    TerminalInput keys = new TerminalInput(terminal)) {
                socket.send(
                        new JsonObject().put("op", "shell").put("sandbox", id).put("term", terminal.type()));
                Thread.startVirtualThread(() -> send(keys, socket.channel()));
                return unlessRefused(socket.receive(terminal.screen()))
                        .integer("exit_code")
                        .orElse(0L)
                        .intValue();
            }
        } catch (IOException e) {
            throw new SandboxException(SANDBOX_LOST, "The connection to the server ended.", e);
        }
    }

    public int allow(List<String> hosts) {
        try {
            return askAll(new JsonObject().put("op", "allow").put("hosts", hosts))
                    .size();
        } catch (IOException e) {
            throw new SandboxException(DENIED, "The state folder " + stateDir + " cannot be read.", e);
        }
    }

    private Map<Path, JsonObject> askAll(JsonObject request) throws IOException {
        Map<Path, JsonObject> answers = new LinkedHashMap<>();
        for (Path server : Folders.list(stateDir.resolve("servers"))) {
            try (ControlSocket socket = connect(server)) {
                socket.send(request);
                answers.put(server, unlessRefused(socket.receive(OutputStream.nullOutputStream())));
            } catch (IOException dead) {
                // The next start sweeps its folder.
            }
        }
        return answers;
    }

    private static ControlSocket connect(Path server) throws IOException {
        return new ControlSocket(ControlSocket.in(server, SocketChannel::open));
    }

    private static void send(InputStream keys, SocketChannel channel) {
        try {
            keys.transferTo(Channels.newOutputStream(channel));
            channel.shutdownOutput();
        } catch (IOException ended) {
            // The reader reports it.
        }
    }

    private static JsonObject unlessRefused(JsonObject answer) {
        if (answer.has("error")) {
            throw new SandboxException(ErrorCode.valueOf(answer.text("error")), answer.text("message"));
        }
        return answer;
    }
}
