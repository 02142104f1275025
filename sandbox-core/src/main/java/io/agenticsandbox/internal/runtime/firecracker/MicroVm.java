package io.agenticsandbox.internal.runtime.firecracker;

import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.guest.VmInit;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.runtime.vm.Sockets;
import io.agenticsandbox.internal.runtime.vm.Vm;
import io.agenticsandbox.internal.runtime.vm.VmmProcess;
import java.io.IOException;
import java.nio.file.Path;

/** A running Firecracker guest. */
record MicroVm(VmmProcess monitor, Api api, long memoryBytes) implements Vm {
    static final String VSOCK = "vsock";

    /** A snapshot writes and syncs all of the guest's memory. A basic cloud disk that others share is this slow. */
    private static final long MIN_SNAPSHOT_BYTES_A_SECOND = 10 << 20;

    /** Right after a snapshot the guest resets its connections, which can also drop a new connection. */
    @Override
    public Connection connect() throws IOException, InterruptedException {
        return monitor.connect(VSOCK, api.deadline(), socket -> {
            Connection connection = Sockets.open(socket);
            try {
                String answer = Sockets.within(api.deadline(), "vsock", () -> {
                    connection.output().write(("CONNECT " + VmInit.VSOCK_PORT + "\n").getBytes(UTF_8));
                    return Sockets.readLine(connection.input());
                });
                if (!answer.startsWith("OK ")) {
                    throw new IOException("vsock answered " + quote(answer));
                }
                return connection;
            } catch (IOException | InterruptedException e) {
                connection.closer().close();
                throw e;
            }
        });
    }

    @Override
    public void pause() throws IOException, InterruptedException {
        api.send(new ApiRequest.SetPaused(true));
    }

    @Override
    public void save(Path folder) throws IOException, InterruptedException {
        new Api(monitor, api.deadline().plusSeconds(memoryBytes / MIN_SNAPSHOT_BYTES_A_SECOND))
                .send(new ApiRequest.CreateSnapshot("new-state", "new-memory"));
        monitor.takeFile("new-state", folder.resolve("state"));
        monitor.takeFile("new-memory", folder.resolve("memory"));
    }

    @Override
    public void resume() throws IOException, InterruptedException {
        api.send(new ApiRequest.SetPaused(false));
    }
}
