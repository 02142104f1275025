package io.agenticsandbox.internal.runtime.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.guest.AgentBundle;
import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.os.Threads;
import io.agenticsandbox.internal.os.net.Duplex;
import io.agenticsandbox.schema.Quantities;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs the server's commands in a Pod's sidecar, which sees the sandbox's files but none of its processes. */
record Sidecar(Pods pods, String pod) {
    private static final Duration MAX_COPY_TIME = Duration.ofMinutes(10);
    private static final int MAX_TEXT_LENGTH = 1 << 20;
    private static final int TAR_BLOCK = 512;

    // Without root, the sidecar is the sandbox's user, who may have made files unreadable.
    // tar's 1 is for a file that changed.
    // The disk lacks a folder whose place a volume has, and tar would fail on that.
    private static final String PACK = """
            cd "$0" || exit
            mkdir -p "$@"
            [ "$(id -u)" = 0 ] || chmod -R u+rX "$@" 2>/dev/null
            tar -c --numeric-owner --format=posix --sparse "$@" || [ $? = 1 ]""";

    // This protocol cannot end a command's input, so its length is given.
    private static final String UNPACK = "head -c \"$1\" | tar -x -p --numeric-owner -C \"$0\"";

    private static final String DIAL_API_SERVER = """
            import os, socket
            try:
                socket.create_connection((os.environ["KUBERNETES_SERVICE_HOST"], os.environ["KUBERNETES_SERVICE_PORT"]), 3)
                print("open")
            except OSError:
                pass""";

    /**
     * Connects to the agent. When the connection ends, it throws with the cluster's reason. If the Pod has ended, the
     * listener gets that reason too.
     */
    Connection connect(Duration patience, Consumer<String> onPodEnded) throws IOException, InterruptedException {
        Exec exec = Exec.start(pods.cluster(), pod, AgentBundle.podSidecarCommand(patience));
        InputStream frames = new java.io.FilterInputStream(exec.stdout()) {
            @Override
            public int read(byte[] buffer, int offset, int length) throws IOException {
                int count = in.read(buffer, offset, length);
                if (count < 0 && !exec.wasClosed()) {
                    throw new IOException(explainEnd(exec, onPodEnded));
                }
                return count;
            }
        };
        return new Connection(frames, exec.stdin(), exec);
    }

    /** Writes the disk's files to an archive, which appears whole or not at all. Only a guest ever unpacks it. */
    void pack(Path archive, long maxBytes) throws IOException, InterruptedException {
        Path partial = archive.resolveSibling(archive.getFileName() + ".partial");
        try (FileChannel file = FileChannel.open(
                partial, StandardOpenOption.CREATE, StandardOpenOption.WRITE, StandardOpenOption.TRUNCATE_EXISTING)) {
            run(
                    packCommand(SandboxPod.DISK_IN_SIDECAR),
                    InputStream.nullInputStream(),
                    Channels.newOutputStream(file),
                    maxBytes);
            // An exec can report success for truncated output, and the Pod is removed once this method returns.
            if (!endsAsTar(partial)) {
                throw new IOException("the files of the Pod " + pod + " did not arrive whole.");
            }
            file.force(true);
            Files.move(partial, archive, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(partial);
        }
    }

    static List<String> packCommand(String disk) {
        return Stream.concat(Stream.of("sh", "-c", PACK, disk), SandboxPod.DISK_PARTS.keySet().stream())
                .toList();
    }

    /** An archive is whole blocks, and the last two are zeros. */
    static boolean endsAsTar(Path archive) throws IOException {
        byte[] end = new byte[2 * TAR_BLOCK];
        long size = Files.size(archive);
        if (size < end.length || size % TAR_BLOCK != 0) {
            return false;
        }
        try (InputStream content = Files.newInputStream(archive)) {
            content.skipNBytes(size - end.length);
            return Arrays.equals(content.readNBytes(end.length), end);
        }
    }

    void unpack(Path archive, String folder) throws IOException, InterruptedException {
        try (InputStream content = Files.newInputStream(archive)) {
            run(
                    List.of("sh", "-c", UNPACK, folder, Long.toString(Files.size(archive))),
                    content,
                    OutputStream.nullOutputStream(),
                    MAX_TEXT_LENGTH);
        }
    }

    /** The image's own variables. */
    Map<String, String> environment() throws IOException, InterruptedException {
        return Stream.of(text(List.of("cat", "/proc/self/environ")).split("\0"))
                .filter(entry -> entry.contains("=") && !entry.matches("(?s)(KUBERNETES_\\w+|HOSTNAME|HOME)=.*"))
                .map(entry -> entry.split("=", 2))
                .collect(Collectors.toMap(parts -> parts[0], parts -> parts[1], (first, last) -> last));
    }

    /** The API server is the one address that every cluster has, and the NetworkPolicy forbids it. */
    boolean reachesApiServer() throws IOException, InterruptedException {
        return text(List.of("python3", "-I", "-S", "-c", DIAL_API_SERVER)).contains("open");
    }

    private String text(List<String> command) throws IOException, InterruptedException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        run(command, InputStream.nullInputStream(), output, MAX_TEXT_LENGTH);
        return output.toString(UTF_8);
    }

    private void run(List<String> command, InputStream input, OutputStream output, long maxBytes)
            throws IOException, InterruptedException {
        try (Exec exec = Exec.start(pods.cluster(), pod, command)) {
            Optional<String> failure = Threads.inBackground(() -> {
                        Duplex.copy(input, exec.stdin());
                        byte[] buffer = new byte[64 << 10];
                        long room = maxBytes;
                        for (int count = exec.stdout().read(buffer);
                                count >= 0;
                                count = exec.stdout().read(buffer)) {
                            room -= count;
                            if (room < 0) {
                                return Optional.of("it gave more than " + Quantities.formatSize(maxBytes));
                            }
                            output.write(buffer, 0, count);
                        }
                        return exec.failure();
                    })
                    .get(MAX_COPY_TIME.toMillis(), TimeUnit.MILLISECONDS);
            if (failure.isPresent()) {
                throw new IOException("a command in the Pod " + pod + " failed: " + failure.get() + ".");
            }
        } catch (ExecutionException | TimeoutException e) {
            throw new IOException(
                    "a command in the Pod " + pod + " failed: " + requireNonNullElse(e.getCause(), e) + ".", e);
        }
    }

    private String explainEnd(Exec exec, Consumer<String> onPodEnded) {
        try {
            Optional<String> ended = pods.whyEnded(pod);
            ended.ifPresent(onPodEnded);
            return ended.or(exec::failure).orElse("its agent closed the connection");
        } catch (IOException | InterruptedException e) {
            return String.valueOf(e.getMessage()).replaceFirst("\\.$", "");
        }
    }
}
