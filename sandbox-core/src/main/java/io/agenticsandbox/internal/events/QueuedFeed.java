package io.agenticsandbox.internal.events;

import io.agenticsandbox.Event;
import io.agenticsandbox.Feed;
import java.time.Duration;
import java.time.Instant;
import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** A feed of past events, followed by events passed to {@link #offer}, which never blocks. */
public final class QueuedFeed implements Feed {
    private static final long MAX_WAITING_CHARACTERS = 4 << 20;
    private static final Event END = new Event(0, Instant.EPOCH, "", "", Optional.empty(), Map.of());

    private final Stream<Event> earlier;
    private final Iterator<Event> backlog;
    private final BlockingQueue<Event> waiting = new LinkedBlockingQueue<>();
    private final AtomicLong waitingCharacters = new AtomicLong();
    private volatile boolean full;
    private volatile boolean ended;

    public QueuedFeed(Stream<Event> earlier) {
        this.earlier = earlier;
        this.backlog = earlier.iterator();
    }

    /** Returns false if the feed is finished, or its reader is too far behind. */
    public boolean offer(Event event) {
        if (!full && waitingCharacters.addAndGet(weight(event)) > MAX_WAITING_CHARACTERS) {
            finish();
        }
        return !full && waiting.add(event);
    }

    /** Ends the feed after the events that are queued. */
    public QueuedFeed finish() {
        full = true;
        waiting.add(END);
        return this;
    }

    @Override
    public Optional<Event> next(Duration patience) throws InterruptedException {
        if (!ended && backlog.hasNext()) {
            return Optional.of(backlog.next());
        }
        Event event = ended ? null : waiting.poll(patience.toNanos(), TimeUnit.NANOSECONDS);
        if (event == null || event.equals(END)) {
            ended = ended || event != null;
            return Optional.empty();
        }
        waitingCharacters.addAndGet(-weight(event));
        return Optional.of(event);
    }

    @Override
    public boolean hasEnded() {
        return ended;
    }

    @Override
    public void close() {
        ended = true;
        finish();
        earlier.close();
    }

    private static long weight(Event event) {
        return 200
                + event.details().values().stream()
                        .mapToLong(value -> value instanceof String text ? text.length() : 20)
                        .sum();
    }
}
