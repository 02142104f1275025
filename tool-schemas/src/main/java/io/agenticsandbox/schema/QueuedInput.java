package io.agenticsandbox.schema;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

/** A stream that one thread reads while other threads add chunks. Unlike piped streams, it does not poll. */
public final class QueuedInput extends BlockInput {
    private final int maxPieces;
    private final ReentrantLock lock = new ReentrantLock();
    private final Condition changed = lock.newCondition();
    private final Deque<ByteBuffer> pieces = new ArrayDeque<>();
    private boolean ended;

    public QueuedInput(int maxPieces) {
        this.maxPieces = maxPieces;
    }

    /** Waits for room. False if the stream has ended. */
    public boolean put(ByteBuffer piece) throws InterruptedException {
        lock.lock();
        try {
            while (pieces.size() >= maxPieces && !ended) {
                changed.await();
            }
            return offer(piece);
        } finally {
            lock.unlock();
        }
    }

    /** False if there is no room, or the stream has ended. */
    public boolean offer(ByteBuffer piece) {
        lock.lock();
        try {
            if (ended || pieces.size() >= maxPieces) {
                return false;
            }
            if (piece.hasRemaining()) {
                pieces.add(piece);
                changed.signalAll();
            }
            return true;
        } finally {
            lock.unlock();
        }
    }

    /** Ends the stream. The reader still gets the queued chunks. */
    public void end() {
        finish(false);
    }

    @Override
    public void close() {
        finish(true);
    }

    @Override
    public int read(byte[] buffer, int offset, int length) throws IOException {
        if (length == 0) {
            // readNBytes ends with a zero-length read, which must not block.
            return 0;
        }
        lock.lock();
        try {
            while (pieces.isEmpty()) {
                if (ended) {
                    return -1;
                }
                changed.await();
            }
            ByteBuffer first = pieces.getFirst();
            int count = Math.min(length, first.remaining());
            first.get(buffer, offset, count);
            if (!first.hasRemaining()) {
                pieces.removeFirst();
                changed.signalAll();
            }
            return count;
        } catch (InterruptedException e) {
            throw new InterruptedIOException();
        } finally {
            lock.unlock();
        }
    }

    private void finish(boolean dropsUnread) {
        lock.lock();
        try {
            ended = true;
            if (dropsUnread) {
                pieces.clear();
            }
            changed.signalAll();
        } finally {
            lock.unlock();
        }
    }
}
