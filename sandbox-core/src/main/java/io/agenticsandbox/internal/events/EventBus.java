package io.agenticsandbox.internal.events;

import io.agenticsandbox.Event;
import io.agenticsandbox.Feed;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.schema.JsonObject;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** Numbers a server's events, writes them to the audit log, and delivers each to those who may see it. */
public final class EventBus {
    private static final int MAX_RECENT = 1000;

    private record Owned(Owner owner, Event event) {}

    private record Reader(BiPredicate<Owner, Event> sees, QueuedFeed feed) {}

    private final AuditLog audit;
    private final boolean keepsRecent;
    private final AtomicLong lastId = new AtomicLong();
    private final List<BiConsumer<Owner, Event>> listeners = new CopyOnWriteArrayList<>();
    private final Deque<Owned> recent = new ArrayDeque<>();
    private final List<Reader> readers = new ArrayList<>();

    public EventBus(Settings settings) {
        this.audit = new AuditLog(settings.stateDir(), AuditLog.DEFAULT_MAX_FILE_BYTES);
        this.keepsRecent = settings.durable();
    }

    /** Makes an event without publishing it. Its id is a time in microseconds, so ids rise across restarts. */
    public Event entry(Owner owner, @Nullable String sandbox, EventDetails details) {
        Instant now = Instant.now().truncatedTo(ChronoUnit.MICROS);
        long id = lastId.accumulateAndGet(now.toEpochMilli() * 1000, (last, clock) -> Math.max(last + 1, clock));
        return new Event(id, now, details.type(), owner.tenant(), Optional.ofNullable(sandbox), details.asMap());
    }

    /** Writes to the audit log only, for events that are too frequent to publish. */
    public void audit(Owner owner, Event event) {
        audit.add(owner.tenant(), JsonObject.of(event.asJson()).putIfSet("namespace", owner.namespace()));
    }

    public Event publish(Owner owner, @Nullable String sandbox, EventDetails details) {
        Event event = deliver(owner, sandbox, details);
        audit(owner, event);
        listeners.forEach(listener -> listener.accept(owner, event));
        return event;
    }

    public void listen(BiConsumer<Owner, Event> listener) {
        listeners.add(listener);
    }

    public synchronized Feed follow(long afterId, BiPredicate<Owner, Event> sees) {
        List<Event> missed = recent.stream()
                .filter(one -> one.event().id() > afterId && sees.test(one.owner(), one.event()))
                .map(Owned::event)
                .toList();
        QueuedFeed feed = new QueuedFeed(missed.stream());
        readers.removeIf(reader -> reader.feed().hasEnded());
        readers.add(new Reader(sees, feed));
        return feed;
    }

    public synchronized void close() {
        readers.forEach(reader -> reader.feed().finish());
        audit.close();
    }

    private synchronized Event deliver(Owner owner, @Nullable String sandbox, EventDetails details) {
        Event event = entry(owner, sandbox, details);
        if (keepsRecent && recent.add(new Owned(owner, event)) && recent.size() > MAX_RECENT) {
            recent.remove();
        }
        readers.removeIf(
                reader -> reader.sees().test(owner, event) && !reader.feed().offer(event));
        return event;
    }
}
