package io.agenticsandbox.internal.agent.channel;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** One request on a channel: input within the agent's window, output within ours, and an exit frame. */
public final class Exchange {
    private static final int CHUNK = 256 << 10;

    private final Channel channel;
    private final int stream;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();
    private final Deque<Frame> inbox = new ArrayDeque<>();
    private final int window;
    private long mayReceive;
    private long maySend = Frame.WINDOW;
    private int consumed;
    private boolean finished;

    Exchange(Channel channel, int stream, int window) {
        this.window = window;
        this.mayReceive = window;
        this.channel = channel;
        this.stream = stream;
    }

    /**
     * Sends input, waiting for the agent to make room.
     *
     * @return false if the exchange ended first, or the agent made no room within the time
     */
    public boolean write(byte[] bytes, int offset, int length, Duration patience) throws InterruptedException {
        for (int start = offset; start < offset + length; start += CHUNK) {
            int end = Math.min(offset + length, start + CHUNK);
            if (!takeCredit(end - start, patience.toNanos())) {
                return false;
            }
            channel.sendData(new Frame(stream, Frame.Type.DATA, Arrays.copyOfRange(bytes, start, end)));
        }
        return true;
    }

    public void endInput() {
        channel.send(new Frame(stream, Frame.Type.END, Frame.EMPTY));
    }

    /** Ends the input, and asks for no more output. Unlike a cancel, it lets the agent pass on the input that it has. */
    public void close() {
        channel.send(new Frame(stream, Frame.Type.EXIT, Frame.EMPTY));
    }

    /** Waits until the exit frame has arrived or the channel has closed. */
    public void awaitEnd() {
        lock.lock();
        try {
            while (!finished) {
                changed.awaitUninterruptibly();
            }
        } finally {
            lock.unlock();
        }
    }

    /** Whether its exit frame has come, or the channel has ended. Frames may still wait to be read. */
    public boolean isFinished() {
        lock.lock();
        try {
            return finished;
        } finally {
            lock.unlock();
        }
    }

    public void requireOpenChannel() throws ChannelClosedException {
        channel.requireOpen();
    }

    /** Asks the agent to stop the work. Its exit frame still follows. */
    public void cancel() {
        channel.send(new Frame(stream, Frame.Type.CANCEL, Frame.EMPTY));
    }

    /** The next data or exit frame; empty if none came by the deadline, a {@link System#nanoTime} value. */
    public Optional<Frame> next(long deadline) throws ChannelClosedException, InterruptedException {
        lock.lockInterruptibly();
        try {
            while (inbox.isEmpty()) {
                channel.requireOpen();
                if (finished) {
                    return Optional.empty();
                }
                if (changed.awaitNanos(deadline - System.nanoTime()) <= 0 && inbox.isEmpty()) {
                    return Optional.empty();
                }
            }
            Frame frame = inbox.remove();
            consumed += frame.payload().length + Frame.COST;
            if (consumed >= window / 4 && !finished) {
                mayReceive += consumed;
                channel.send(Frame.credit(stream, consumed));
                consumed = 0;
            }
            return Optional.of(frame);
        } finally {
            lock.unlock();
        }
    }

    void receive(Frame frame) throws IOException {
        lock.lock();
        try {
            switch (frame.type()) {
                case DATA, ERROR_DATA -> {
                    mayReceive -= frame.payload().length + Frame.COST;
                    inbox.add(frame);
                }
                case EXIT -> inbox.add(frame);
                case CREDIT -> {
                    int granted = frame.payload().length == Integer.BYTES
                            ? ByteBuffer.wrap(frame.payload()).getInt()
                            : 0;
                    maySend += granted > 0 ? granted : Frame.WINDOW + 1;
                }
                case HELLO, OPEN, END, CANCEL -> throw new IOException("the agent sent a stray " + frame.type());
            }
            if (mayReceive < 0 || maySend > Frame.WINDOW) {
                throw new IOException("the agent broke a stream's window");
            }
            changed.signalAll();
        } finally {
            lock.unlock();
        }
    }

    void finish() {
        lock.lock();
        try {
            finished = true;
            changed.signalAll();
        } finally {
            lock.unlock();
        }
    }

    private boolean takeCredit(int bytes, long patience) throws InterruptedException {
        lock.lockInterruptibly();
        try {
            for (long left = patience; maySend < bytes && !finished && left > 0; ) {
                left = changed.awaitNanos(left);
            }
            if (finished || maySend < bytes) {
                return false;
            }
            maySend -= bytes;
            return true;
        } finally {
            lock.unlock();
        }
    }
}
