package io.agenticsandbox.server.ssh;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Terminal;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.RemoteStream;
import io.agenticsandbox.server.client.Streams;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.sshd.server.Environment;
import org.apache.sshd.server.ExitCallback;
import org.apache.sshd.server.Signal;
import org.apache.sshd.server.channel.ChannelSession;
import org.apache.sshd.server.command.Command;
import org.jspecify.annotations.Nullable;

/** One shell, command or subsystem of an SSH connection, as a process in the sandbox. */
final class SshCommand implements Command {
    private static final int FAILURE = 255;
    private static final Set<String> LIBRARY_VARIABLES =
            Set.of(Environment.ENV_USER, Environment.ENV_LINES, Environment.ENV_COLUMNS);

    private final SshProxy proxy;
    private final String line;
    private InputStream input = InputStream.nullInputStream();
    private OutputStream stdout = OutputStream.nullOutputStream();
    private OutputStream stderr = OutputStream.nullOutputStream();
    private @Nullable ExitCallback exit;
    private @Nullable Thread worker;

    SshCommand(SshProxy proxy, String line) {
        this.proxy = proxy;
        this.line = line;
    }

    @Override
    public void setInputStream(InputStream value) {
        input = value;
    }

    @Override
    public void setOutputStream(OutputStream value) {
        stdout = value;
    }

    @Override
    public void setErrorStream(OutputStream value) {
        stderr = value;
    }

    @Override
    public void setExitCallback(ExitCallback value) {
        exit = value;
    }

    @Override
    public void start(ChannelSession channel, Environment session) {
        worker = Thread.ofPlatform().daemon().start(() -> requireNonNull(exit).onExit(run(session)));
    }

    @Override
    public void destroy(ChannelSession channel) {
        Optional.ofNullable(worker).ifPresent(Thread::interrupt);
    }

    private int run(Environment session) {
        Map<String, String> env = new HashMap<>(session.getEnv());
        env.keySet().removeAll(LIBRARY_VARIABLES);
        JsonObject request = new JsonObject().put("command", line).put("env", env);
        if (session.getEnv().containsKey(Environment.ENV_LINES)) {
            Terminal.Size size = sizeOf(session);
            request.put("tty", true).put("rows", size.rows()).put("columns", size.columns());
        }
        try (RemoteStream stream = proxy.open(request)) {
            session.addSignalListener((channel, signal) -> resize(stream, session), Signal.WINCH);
            return Streams.copy(stream, input, stdout, stderr, () -> {});
        } catch (SandboxException e) {
            new PrintStream(stderr, true, UTF_8).println(e.code().label() + ": " + e.getMessage());
            return FAILURE;
        } catch (IOException | InterruptedException channelClosed) {
            return FAILURE;
        }
    }

    private static void resize(RemoteStream stream, Environment session) {
        try {
            stream.resize(sizeOf(session));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static Terminal.Size sizeOf(Environment session) {
        return new Terminal.Size(
                side(session, Environment.ENV_LINES, Terminal.Size.DEFAULT.rows()),
                side(session, Environment.ENV_COLUMNS, Terminal.Size.DEFAULT.columns()));
    }

    /** A client without a terminal of its own sends 0. */
    private static int side(Environment session, String variable, int fallback) {
        int given = Integer.parseInt(session.getEnv().getOrDefault(variable, "0"));
        return given > 0 ? given : fallback;
    }
}
