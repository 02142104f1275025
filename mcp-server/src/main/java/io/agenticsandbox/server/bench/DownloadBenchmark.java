package io.agenticsandbox.server.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.server.client.ToolClient;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** curl through the gateway, against the same curl on the host. */
final class DownloadBenchmark {
    private static final int MEGABYTE = 1_000_000;
    private static final int MEGABYTES = 500;
    private static final int MAX_ROUNDS = 10;
    private static final List<String> CURL = List.of("curl", "-sS", "-o", "/dev/null", "-w", "%{size_download}");

    private DownloadBenchmark() {}

    static List<Comparison> measure(String name, BenchContext bench) throws IOException, InterruptedException {
        try (ServerSocketChannel source =
                ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
            Thread.ofPlatform().daemon().start(() -> serve(source));
            String address = "127.0.0.1:" + source.socket().getLocalPort();
            String size = Integer.toString(MEGABYTES * MEGABYTE);
            try (ToolClient client = new ToolClient(bench.server()
                    .withHeap("48m")
                    .with("--allow-host=files.test", "--route=files.test:80=" + address))) {
                Job through = () -> client.expect(
                        "exec", Map.of("command", curl("http://files.test/"), "timeout", 600), "stdout", size);
                Job direct = () -> Baselines.run(curl("--noproxy", "*", "http://" + address), size);
                through.run();
                return bench.withRounds(Math.min(bench.rounds(), MAX_ROUNDS))
                        .compare(
                                name,
                                through,
                                1,
                                () -> {},
                                List.of(new Baselines.Baseline("curl on the host", Optional.of(direct))));
            }
        }
    }

    private static List<String> curl(String... more) {
        return Stream.concat(CURL.stream(), Stream.of(more)).toList();
    }

    private static void serve(ServerSocketChannel source) {
        ByteBuffer zeros = ByteBuffer.allocateDirect(MEGABYTE);
        while (source.isOpen()) {
            try (SocketChannel client = source.accept()) {
                client.read(ByteBuffer.allocate(4096));
                client.write(UTF_8.encode("HTTP/1.1 200 OK\r\nContent-Length: " + MEGABYTES * MEGABYTE + "\r\n\r\n"));
                for (int sent = 0; sent < MEGABYTES; sent++) {
                    client.write(zeros.clear());
                }
            } catch (IOException ended) {
                // A download that is cut short fails its own check.
            }
        }
    }
}
