package io.agenticsandbox.server.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.server.client.PortForwarder;
import io.agenticsandbox.server.client.RemoteStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** A download through `forward`, against the same server and client on loopback. Another reader of the tunnel is stalled meanwhile. */
final class TunnelBenchmark {
    private static final long BYTES = 500_000_000;
    private static final int MAX_ROUNDS = 10;
    /** Prints its port, and sends each client the bytes. */
    private static final String SENDER = """
        import socket, threading
        def send(client):
            block = bytes(1_000_000)
            with client:
                for _ in range(500):
                    client.sendall(block)
        threading.excepthook = lambda failure: None
        server = socket.create_server(('127.0.0.1', 0))
        print(server.getsockname()[1], flush=True)
        while True:
            threading.Thread(target=send, args=(server.accept()[0],)).start()""";

    private TunnelBenchmark() {}

    static List<Comparison> measure(String name, BenchContext bench) throws IOException, InterruptedException {
        Process local = new ProcessBuilder("/usr/bin/python3", "-c", SENDER).start();
        try (Scratch scratch = Scratch.of(bench);
                HttpService service = HttpService.start(
                        bench.server().withHeap("48m"), scratch.path().resolve("state"))) {
            int localPort = Integer.parseInt(local.inputReader(UTF_8).readLine());
            String path = "/sandboxes/" + service.create("sender").text("id");
            try (RemoteStream sender = service.api()
                            .openStream(path, new JsonObject().put("command", List.of("python3", "-c", SENDER)));
                    PortForwarder tunnel = new PortForwarder(
                            service.api(),
                            path,
                            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
                            portOf(sender),
                            TunnelBenchmark::report);
                    Socket stalled = new Socket(InetAddress.getLoopbackAddress(), tunnel.localPort())) {
                Thread.ofPlatform().daemon().start(tunnel::run);
                stalled.getInputStream().read();
                Job through = () -> download(tunnel.localPort());
                Job.runMany(2, 1, through);
                return bench.withRounds(Math.min(bench.rounds(), MAX_ROUNDS))
                        .compare(
                                name,
                                through,
                                1,
                                () -> {},
                                List.of(new Baselines.Baseline(
                                        "the same on loopback", Optional.of(() -> download(localPort)))));
            }
        } finally {
            local.destroy();
        }
    }

    private static void report(String failure) {
        System.err.println(failure);
    }

    private static int portOf(RemoteStream sender) throws InterruptedException {
        return Integer.parseInt(new String(
                        ((SandboxStream.Output)
                                        sender.next(Duration.ofMinutes(5)).orElseThrow())
                                .bytes(),
                        UTF_8)
                .strip());
    }

    private static void download(int port) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            byte[] buffer = new byte[64 << 10];
            long total = 0;
            for (int count = 0; count >= 0; count = socket.getInputStream().read(buffer)) {
                total += count;
            }
            if (total != BYTES) {
                throw new IOException("The download had " + total + " bytes.");
            }
        }
    }
}
