package io.agenticsandbox.internal.runtime.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.agenticsandbox.internal.os.OutputTail;
import io.agenticsandbox.schema.Json;
import io.agenticsandbox.schema.JsonObject;
import io.agenticsandbox.schema.QueuedInput;
import io.fabric8.kubernetes.client.http.WebSocket;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.net.URLEncoder;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/**
 * A command in a Pod's sidecar, over the API server's WebSocket. fabric8's own exec queues input without bound, and on the
 * JDK's client a second message while one is on its way breaks the socket.
 */
final class Exec implements WebSocket.Listener, Closeable {
    // Each message begins with the number of its stream.
    private static final byte STDIN = 0;
    private static final byte STDOUT = 1;
    private static final byte STDERR = 2;
    private static final byte STATUS = 3;

    private static final int MAX_MESSAGE_BYTES = 64 << 10;
    private static final long SEND_PAUSE_NANOS = 50_000;
    private static final long MAX_SEND_PAUSE_NANOS = 20_000_000;
    private static final int NORMAL_CLOSURE = 1000;

    private final QueuedInput stdout = new QueuedInput(16);
    private final OutputTail stderr = new OutputTail(1000);
    private final CompletableFuture<Optional<String>> failure = new CompletableFuture<>();
    private final CompletableFuture<WebSocket> socket = new CompletableFuture<>();
    private volatile boolean closed;
    private volatile boolean hasStatus;
    private volatile boolean isBroken;

    private Exec() {}

    static Exec start(Cluster cluster, String pod, List<String> command) throws IOException, InterruptedException {
        URI address = URI.create(
                cluster.address().replaceFirst("/*$", "") + "/api/v1/namespaces/" + cluster.namespace() + "/pods/" + pod
                        + "/exec?stdin=true&stdout=true&stderr=true&container=" + SandboxPod.SIDECAR
                        + command.stream()
                                .map(word -> "&command=" + URLEncoder.encode(word, UTF_8))
                                .collect(Collectors.joining()));
        Exec exec = new Exec();
        Duration deadline = Cluster.REQUEST_DEADLINE.multipliedBy(3);
        try {
            exec.socket.complete(cluster.call(api -> api.getHttpClient()
                            .newWebSocketBuilder()
                            .subprotocol("v4.channel.k8s.io")
                            .uri(address)
                            .connectTimeout(deadline.toMillis(), TimeUnit.MILLISECONDS)
                            .buildAsync(exec))
                    .get(deadline.toMillis(), TimeUnit.MILLISECONDS));
            return exec;
        } catch (ExecutionException | TimeoutException e) {
            exec.close();
            throw e.getCause() instanceof io.fabric8.kubernetes.client.KubernetesClientException refused
                            && refused.getCode() > 0
                    ? new IOException(
                            "Kubernetes refused to exec in the Pod " + pod + " with status " + refused.getCode() + ". "
                                    + refused.getMessage(),
                            e)
                    : cluster.unreachable(e);
        } catch (InterruptedException e) {
            exec.close();
            throw e;
        }
    }

    InputStream stdout() {
        return stdout;
    }

    /** For one thread at a time. After the command has ended, writes are discarded and the reader gets the reason. */
    OutputStream stdin() {
        return new OutputStream() {
            @Override
            public void write(int value) {
                write(new byte[] {(byte) value}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) {
                for (int done = 0; done < length; done += MAX_MESSAGE_BYTES) {
                    int count = Math.min(MAX_MESSAGE_BYTES, length - done);
                    send(ByteBuffer.allocate(count + 1)
                            .put(STDIN)
                            .put(bytes, offset + done, count)
                            .flip());
                }
            }
        };
    }

    /** Why the command failed. Valid once its output has ended. */
    Optional<String> failure() {
        return failure.join().map(reason -> (reason + " " + stderr.text()).strip());
    }

    /** Whether the connection closed before the command ended. The Pod may still be running. */
    boolean wasCutOff() {
        return isBroken && !hasStatus;
    }

    boolean wasClosed() {
        return closed;
    }

    @Override
    public void close() {
        closed = true;
        end(Optional.of("it was given up"));
        stdout.close();
        socket.thenAccept(open -> open.sendClose(NORMAL_CLOSURE, null)).isDone();
    }

    @Override
    public void onOpen(WebSocket opened) {
        socket.complete(opened);
    }

    @Override
    public void onMessage(WebSocket from, ByteBuffer message) {
        try {
            switch (message.hasRemaining() ? message.get() : STDIN) {
                case STDOUT -> stdout.put(message);
                case STDERR -> stderr.add(UTF_8.decode(message).toString());
                case STATUS -> {
                    hasStatus = true;
                    JsonObject status =
                            JsonObject.of(Json.parse(UTF_8.decode(message).toString()));
                    end(
                            status.text("status").equals("Success")
                                    ? Optional.empty()
                                    : Optional.of(status.text("message")));
                }
                default -> {}
            }
            from.request();
        } catch (IOException | InterruptedException e) {
            onError(from, e);
        }
    }

    @Override
    public void onClose(WebSocket from, int code, String reason) {
        end(Optional.of("the API server closed the connection"));
    }

    @Override
    public void onError(WebSocket from, Throwable error) {
        end(Optional.of("the connection to the API server broke"));
    }

    private void end(Optional<String> reason) {
        isBroken = isBroken || !closed;
        failure.complete(reason);
        stdout.end();
    }

    private void send(ByteBuffer message) {
        WebSocket open = socket.join();
        for (long pause = SEND_PAUSE_NANOS; open.queueSize() > 0 && !failure.isDone(); ) {
            LockSupport.parkNanos(pause);
            pause = Math.min(2 * pause, MAX_SEND_PAUSE_NANOS);
        }
        if (!failure.isDone() && !open.send(message)) {
            end(Optional.of("the connection to the API server broke"));
        }
    }
}
