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

/** Numbers a server's events, writes them to the audit log, and hands each to those who may see it. */
public final class EventBus {
    private static final int REMEMBERED = 1000;

    private record Owned(Owner owner, Event event) {}

    private record Reader(BiPredicate<Owner, Event> sees, QueuedFeed feed) {}

    private final AuditLog audit;
    private final boolean remembers;
    private final AtomicLong lastId = new AtomicLong();
    private final List<BiConsumer<Owner, Event>> listeners = new CopyOnWriteArrayList<>();
    private final Deque<Owned> recent = new ArrayDeque<>();
    private final List<Reader> readers = new ArrayList<>();

    public EventBus(Settings settings) {
        this.audit = new AuditLog(settings.stateDir());
        this.remembers = settings.durable();
    }

    /** An event that nobody is told of. Its id is a time in microseconds, so ids rise across restarts. */
    public Event entry(Owner owner, @Nullable String sandbox, String type, JsonObject details) {
        Instant now = Instant.now().truncatedTo(ChronoUnit.MICROS);
        long id = lastId.accumulateAndGet(now.toEpochMilli() * 1000, (last, clock) -> Math.max(last + 1, clock));
        return new Event(id, now, type, owner.tenant(), Optional.ofNullable(sandbox), details.asMap());
    }

    /** For what is too frequent to tell clients of. */
    public void audit(Owner owner, Event event) {
        audit.add(JsonObject.of(event.asJson()).putIfSet("namespace", owner.namespace()));
    }

    public Event publish(Owner owner, @Nullable String sandbox, String type, JsonObject details) {
        Event event = hand(owner, sandbox, type, details);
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

    private synchronized Event hand(Owner owner, @Nullable String sandbox, String type, JsonObject details) {
        Event event = entry(owner, sandbox, type, details);
        if (remembers && recent.add(new Owned(owner, event)) && recent.size() > REMEMBERED) {
            recent.remove();
        }
        readers.removeIf(
                reader -> reader.sees().test(owner, event) && !reader.feed().offer(event));
        return event;
    }
}
