package io.agenticsandbox.internal.agent.channel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.agenticsandbox.internal.os.Threads;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Multiplexes exchanges on a connection. One thread reads and one writes, so a caller never blocks in I/O: an agent
 * that stops reading cannot block the caller, and interrupting the caller cannot close the connection.
 */
public final class Channel implements AutoCloseable {
    private static final int BUFFER_BYTES = 16 << 10;
    private static final int MAX_EXCHANGES = 4096;
    private static final int MAX_QUEUED_BYTES = 4 << 20;
    /** Twice as many as the data frames that can wait, which leaves each exchange room for all its other frames. */
    private static final int MAX_QUEUED_FRAMES = 2 * MAX_QUEUED_BYTES / Frame.COST;

    private static final ThreadFactory THREADS = Threads.platform("channel");

    private final Connection connection;
    private final BlockingQueue<List<Frame>> outbox = new LinkedBlockingQueue<>();
    private final Map<Integer, Exchange> exchanges = new ConcurrentHashMap<>();
    private final Semaphore room = new Semaphore(MAX_EXCHANGES, true);
    private final Semaphore queueRoom = new Semaphore(MAX_QUEUED_BYTES, true);
    private final AtomicInteger lastStream = new AtomicInteger();
    private final CompletableFuture<Boolean> greeted = new CompletableFuture<>();
    private final CompletableFuture<String> closed = new CompletableFuture<>();

    private volatile boolean detaching;

    private Channel(Connection connection) {
        this.connection = connection;
    }

    /** Sends the bytes that start an agent or attach to one, and waits for its hello. */
    public static Channel open(Connection connection, byte[] greeting, Duration deadline)
            throws ChannelClosedException, InterruptedException {
        Channel channel = new Channel(connection);
        THREADS.newThread(channel::readFrames).start();
        THREADS.newThread(() -> channel.writeFrames(greeting)).start();
        try {
            channel.greeted.get(deadline.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException | ExecutionException e) {
            channel.close("its agent did not answer within " + deadline.toSeconds() + " s");
        } catch (InterruptedException e) {
            channel.close();
            throw e;
        }
        channel.requireOpen();
        return channel;
    }

    /** Returns the greeting for a running agent, which cuts off any host that was attached before. */
    public static byte[] attachGreeting(String key) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try {
            new Frame(0, Frame.Type.HELLO, key.getBytes(UTF_8)).write(bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    /** Starts a request. If it has input, the caller must end that input. */
    public Exchange begin(byte[] request, boolean hasInput) throws ChannelClosedException, InterruptedException {
        return begin(request, hasInput, Frame.WINDOW);
    }

    /** Starts a request that has told the agent to use a smaller output window. */
    public Exchange begin(byte[] request, boolean hasInput, int window)
            throws ChannelClosedException, InterruptedException {
        room.acquire();
        int stream = lastStream.incrementAndGet();
        Exchange exchange = new Exchange(this, stream, window);
        exchanges.put(stream, exchange);
        if (!isOpen()) {
            forget(stream);
            requireOpen();
        }
        Frame open = new Frame(stream, Frame.Type.OPEN, request);
        outbox.add(hasInput ? List.of(open) : List.of(open, new Frame(stream, Frame.Type.END, Frame.EMPTY)));
        return exchange;
    }

    /**
     * Ends the channel with no frame half sent either way, as a snapshot needs: the next connection to a serial port
     * goes on where this one stopped. The agent answers a hello by dropping every request and saying hello.
     */
    public void detach(String key, Duration deadline) throws InterruptedException {
        detaching = true;
        outbox.add(List.of(new Frame(0, Frame.Type.HELLO, key.getBytes(UTF_8))));
        try {
            closed.get(deadline.toMillis(), TimeUnit.MILLISECONDS);
        } catch (TimeoutException | ExecutionException e) {
            close("it stopped answering");
        }
    }

    public boolean isOpen() {
        return !closed.isDone();
    }

    @Override
    public void close() {
        close("it was stopped");
    }

    /** Fails every exchange. The reason completes "The sandbox was lost: …". */
    public void close(String reason) {
        if (!closed.complete(reason)) {
            return;
        }
        greeted.complete(false);
        outbox.clear();
        queueRoom.release(Integer.MAX_VALUE / 2);
        outbox.add(List.of());
        for (int stream : exchanges.keySet()) {
            forget(stream);
        }
        try {
            connection.closer().close();
        } catch (IOException alreadyBroken) {
            // Ignored, because the connection is being closed anyway.
        }
    }

    void send(Frame frame) {
        if (isOpen()) {
            outbox.add(List.of(frame));
        }
    }

    /** An agent that grants windows and then reads nothing must not fill the heap. */
    void sendData(Frame frame) throws InterruptedException {
        if (isOpen()) {
            queueRoom.acquire(frame.payload().length + Frame.COST);
            send(frame);
        }
    }

    void requireOpen() throws ChannelClosedException {
        if (!isOpen()) {
            throw new ChannelClosedException(closed.join());
        }
    }

    private void forget(int stream) {
        Exchange exchange = exchanges.remove(stream);
        if (exchange != null) {
            exchange.finish();
            room.release();
        }
    }

    private void readFrames() {
        try (DataInputStream input = new DataInputStream(new BufferedInputStream(connection.input(), BUFFER_BYTES))) {
            if (Frame.read(input).type() != Frame.Type.HELLO) {
                throw new IOException("the agent did not begin with hello");
            }
            greeted.complete(true);
            while (isOpen()) {
                Frame frame = Frame.read(input);
                if (detaching && frame.type() == Frame.Type.HELLO) {
                    throw new IOException("its connection was renewed for a snapshot");
                }
                Exchange exchange = exchanges.get(frame.stream());
                if (exchange == null) {
                    throw new IOException("the agent sent a frame that nobody asked for");
                }
                if (outbox.size() > MAX_QUEUED_FRAMES) {
                    // The agent's frames cause credits and new requests, which would queue up without limit.
                    throw new IOException("its agent stopped reading");
                }
                exchange.receive(frame);
                if (frame.type() == Frame.Type.EXIT) {
                    forget(frame.stream());
                }
            }
        } catch (EOFException e) {
            close("its machine ended");
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            close(requireNonNullElse(e.getMessage(), "its connection broke"));
        }
    }

    private void writeFrames(byte[] greeting) {
        try (OutputStream output = new BufferedOutputStream(connection.output(), BUFFER_BYTES)) {
            output.write(greeting);
            while (isOpen()) {
                if (outbox.isEmpty()) {
                    output.flush();
                }
                for (Frame frame : outbox.take()) {
                    frame.write(output);
                    queueRoom.release(frame.type() == Frame.Type.DATA ? frame.payload().length + Frame.COST : 0);
                    if (frame.type() == Frame.Type.HELLO) {
                        output.flush();
                        closed.join();
                        return;
                    }
                }
            }
        } catch (IOException | InterruptedException e) {
            close("its machine ended");
        }
    }
}
