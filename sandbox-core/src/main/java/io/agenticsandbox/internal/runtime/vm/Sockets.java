package io.agenticsandbox.internal.runtime.vm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.internal.agent.channel.Connection;
import io.agenticsandbox.internal.os.Threads;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Streams on a monitor's Unix sockets. */
public final class Sockets {
    private static final int MAX_LINE_LENGTH = 1 << 20;
    private static final ExecutorService EXCHANGES = Executors.newCachedThreadPool(Threads.platform("monitor"));

    /** Opens a socket with some library. */
    public interface Dialer<T> {
        T dial(Path socket) throws IOException, InterruptedException;
    }

    private Sockets() {}

    /** The JDK's own sockets, unlike jnr's, can be closed under a blocked reader, which suits long-lived streams. */
    public static Connection open(Path socket) throws IOException {
        SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket));
        return new Connection(Channels.newInputStream(channel), Channels.newOutputStream(channel), channel);
    }

    /** Reads no byte beyond the line's end. */
    public static String readLine(InputStream input) throws IOException {
        ByteArrayOutputStream line = new ByteArrayOutputStream();
        for (int next = input.read(); next != '\n'; next = input.read()) {
            if (next < 0 || line.size() > MAX_LINE_LENGTH) {
                throw new IOException(
                        next < 0 ? "the monitor closed the connection" : "the monitor sent an endless line");
            }
            line.write(next);
        }
        return line.toString(UTF_8).strip();
    }

    /** Runs blocking I/O on a platform thread. One that stays blocked is freed when its monitor is destroyed. */
    public static <T> T within(Duration deadline, String what, Callable<T> exchange)
            throws IOException, InterruptedException {
        Future<T> answer = EXCHANGES.submit(exchange);
        try {
            return answer.get(deadline.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException e) {
            throw new IOException(what + " got no answer within " + deadline.toSeconds() + " s", e);
        } catch (ExecutionException e) {
            throw new IOException(
                    what + " failed: " + requireNonNullElse(e.getCause(), e).getMessage(), e);
        } finally {
            answer.cancel(true);
        }
    }
}
