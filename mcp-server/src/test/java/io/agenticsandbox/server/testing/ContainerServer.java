package io.agenticsandbox.server.testing;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.dockerjava.api.model.Bind;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.wait.strategy.Wait;
import org.testcontainers.utility.DockerImageName;

/**
 * A real server in a container of the product's base image, so that no registry is needed. The engine may have no
 * network, so a loopback listener reaches the server through a Unix socket in a shared folder.
 */
public final class ContainerServer implements AutoCloseable {
    private static final String PROGRAM = "/opt/server";
    private static final String RELAY = """
            import contextlib, os, socket, subprocess, sys, threading, time

            address = ("127.0.0.1", int(sys.argv[1]))
            server = subprocess.Popen(sys.argv[2:])
            threading.Thread(target=lambda: os._exit(server.wait() or 1)).start()

            def copy(source, target):
                with contextlib.suppress(OSError):
                    while data := source.recv(1 << 18):
                        target.sendall(data)
                with contextlib.suppress(OSError):
                    target.shutdown(socket.SHUT_WR)

            def join(near):
                with near, socket.create_connection(address) as far:
                    far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    upward = threading.Thread(target=copy, args=(near, far))
                    upward.start()
                    copy(far, near)
                    upward.join()

            while True:
                with contextlib.suppress(OSError), socket.create_connection(address):
                    break
                time.sleep(0.05)
            listener = socket.socket(socket.AF_UNIX)
            listener.bind("/relay/socket")
            os.chmod("/relay/socket", 0o666)
            listener.listen(128)
            print("The relay listens", flush=True)
            while True:
                threading.Thread(target=join, args=(listener.accept()[0],)).start()
            """;

    private final GenericContainer<?> container;
    private final Path socket;
    private final ServerSocketChannel listener;

    private ContainerServer(GenericContainer<?> container, Path socket) throws IOException {
        this.container = container;
        this.socket = socket;
        this.listener = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    }

    /** Returns once the program, a single file of the host, accepts connections on the container's 127.0.0.1:port. */
    public static ContainerServer start(Path program, List<String> arguments, Map<String, String> env, int port)
            throws IOException, InterruptedException {
        String image = baseImage();
        // Not under TMPDIR, which may be too long for a socket's path.
        Path folder = Files.createTempDirectory(Path.of("/tmp"), "relay");
        List<String> command = new ArrayList<>(List.of(Integer.toString(port), PROGRAM));
        command.addAll(arguments);
        List<Bind> binds =
                List.of(Bind.parse(program.toRealPath() + ":" + PROGRAM + ":ro"), Bind.parse(folder + ":/relay"));
        GenericContainer<?> container = new GenericContainer<>(DockerImageName.parse(image));
        container
                .withImagePullPolicy(name -> false)
                .withNetworkMode("none")
                .withEnv(env)
                // With withFileSystemBind, Testcontainers would pull an image to try out mounts.
                .withCreateContainerCmdModifier(create -> create.getHostConfig().withBinds(binds))
                .withCreateContainerCmdModifier(create -> create.withUser("0")
                        .withEntrypoint("python3", "-c", RELAY)
                        .withCmd(command))
                .waitingFor(Wait.forLogMessage(".*The relay listens.*\\n", 1).withStartupTimeout(Duration.ofMinutes(2)))
                .start();
        ContainerServer server = new ContainerServer(container, folder.resolve("socket"));
        Thread.startVirtualThread(server::acceptAll);
        return server;
    }

    /** Where the server is on the host's 127.0.0.1. */
    public int loopbackPort() {
        return listener.socket().getLocalPort();
    }

    @Override
    public void close() throws IOException {
        listener.close();
        container.stop();
        Files.deleteIfExists(socket);
        Files.deleteIfExists(socket.getParent());
    }

    private static String baseImage() throws IOException, InterruptedException {
        Runtimes.require("docker");
        Command.Outcome build = Command.launcher("image", "build", "--with", "mmdebstrap", "--runtime", "docker");
        assertThat(build.exitCode()).as(build.stderr()).isZero();
        return build.stdout().strip();
    }

    private void acceptAll() {
        try {
            while (true) {
                SocketChannel near = listener.accept();
                Thread.startVirtualThread(() -> join(near));
            }
        } catch (IOException closed) {
            // The test is over.
        }
    }

    private void join(SocketChannel near) {
        try (near;
                SocketChannel far = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
            near.setOption(StandardSocketOptions.TCP_NODELAY, true);
            Thread upward = Thread.startVirtualThread(() -> copy(near, far));
            copy(far, near);
            upward.join();
        } catch (IOException | InterruptedException stopped) {
            // The client sees its connection end.
        }
    }

    private static void copy(SocketChannel source, SocketChannel target) {
        ByteBuffer buffer = ByteBuffer.allocate(256 << 10);
        try (Closeable end = target::shutdownOutput) {
            while (source.read(buffer.clear()) >= 0) {
                buffer.flip();
                while (buffer.hasRemaining()) {
                    target.write(buffer);
                }
            }
        } catch (IOException broken) {
            // The other direction ends by itself.
        }
    }
}
