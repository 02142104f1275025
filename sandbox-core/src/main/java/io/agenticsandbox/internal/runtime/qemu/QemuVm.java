package io.agenticsandbox.internal.runtime.qemu;

import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.os.Ids;
import io.agenticsandbox.internal.runtime.vm.Sockets;
import io.agenticsandbox.internal.runtime.vm.Vm;
import io.agenticsandbox.internal.runtime.vm.VmmProcess;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;

/** A running QEMU guest. A snapshot is a migration whose other end is a file. */
record QemuVm(VmmProcess monitor, Duration deadline) implements Vm {
    static final String CONTROL = "control";
    static final String CHANNEL = "channel";
    static final String INCOMING = "incoming";

    private static final Duration PAUSE = Duration.ofMillis(5);

    @Override
    public Connection connect() throws IOException, InterruptedException {
        return monitor.connect(CHANNEL, deadline, Sockets::open);
    }

    @Override
    public void pause() throws IOException, InterruptedException {
        command("stop", Map.of());
    }

    @Override
    public void save(Path folder) throws IOException, InterruptedException {
        String name = "outgoing-" + Ids.randomHex(4);
        try (ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            listener.bind(UnixDomainSocketAddress.of(monitor.socket(name)));
            monitor.share(name);
            command("migrate-set-parameters", Map.of("max-bandwidth", 1L << 40));
            command("migrate", Map.of("uri", "unix:" + name));
            Sockets.within(deadline, "QEMU's snapshot", () -> {
                try (SocketChannel stream = listener.accept()) {
                    return Files.copy(Channels.newInputStream(stream), folder.resolve("state"));
                }
            });
        }
        awaitStatus("postmigrate");
    }

    @Override
    public void resume() throws IOException, InterruptedException {
        command("cont", Map.of());
    }

    void load(Path folder) throws IOException, InterruptedException {
        Connection incoming = monitor.connect(INCOMING, deadline, Sockets::open);
        try (Closeable unused = incoming.closer()) {
            Sockets.within(
                    deadline, "loading the snapshot", () -> Files.copy(folder.resolve("state"), incoming.output()));
        }
        awaitStatus("paused");
        resume();
    }

    private void awaitStatus(String wanted) throws IOException, InterruptedException {
        long end = System.nanoTime() + deadline.toNanos();
        while (!command("query-status", Map.of()).text("status").equals(wanted)) {
            if (System.nanoTime() > end) {
                throw new IOException("QEMU's migration did not end: "
                        + command("query-migrate", Map.of()).text("status"));
            }
            Thread.sleep(PAUSE);
        }
    }

    /** One command of the QEMU Machine Protocol, on a connection of its own. */
    private JsonObject command(String name, Map<String, Object> arguments) throws IOException, InterruptedException {
        Connection control = monitor.connect(CONTROL, deadline, Sockets::open);
        try (Closeable unused = control.closer()) {
            return Sockets.within(deadline, "QEMU's " + name, () -> {
                InputStream input = new BufferedInputStream(control.input());
                control.output().write(Json.bytes(Map.of("execute", "qmp_capabilities")));
                answer(input);
                control.output().write(Json.bytes(Map.of("execute", name, "arguments", arguments)));
                return answer(input);
            });
        }
    }

    /** Passes over the greeting and events. */
    private static JsonObject answer(InputStream input) throws IOException {
        while (true) {
            JsonObject message = JsonObject.of(Json.parse(Sockets.readLine(input)));
            if (message.has("error")) {
                throw new IOException(message.object("error").text("desc"));
            }
            if (message.has("return")) {
                return message.object("return");
            }
        }
    }
}
