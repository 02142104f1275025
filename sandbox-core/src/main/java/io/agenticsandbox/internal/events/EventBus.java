package io.agenticsandbox.internal.events;

import io.agenticsandbox.Event;
import io.agenticsandbox.Feed;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.schema.JsonObject;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiConsumer;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** Numbers a server's events, writes them to the audit log, and delivers each to the listeners that may see it. */
public final class EventBus {

    private final AuditLog audit;
    private final RecentEvents published;
    /** The calls and output of ephemeral sandboxes, which have no log of their own. */
    private final RecentEvents ephemeral;

    private final AtomicLong lastId = new AtomicLong();
    private final List<BiConsumer<Owner, Event>> listeners = new CopyOnWriteArrayList<>();

    public EventBus(Settings settings) {
        this.audit = new AuditLog(settings.stateDir(), AuditLog.DEFAULT_MAX_FILE_BYTES);
        this.published = new RecentEvents(settings.durable());
        this.ephemeral = new RecentEvents(settings.durable());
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
        Event event = published.add(owner, () -> entry(owner, sandbox, details));
        audit(owner, event);
        listeners.forEach(listener -> listener.accept(owner, event));
        return event;
    }

    public void listen(BiConsumer<Owner, Event> listener) {
        listeners.add(listener);
    }

    public Feed follow(long afterId, BiPredicate<Owner, Event> sees) {
        return published.follow(afterId, sees);
    }

    public void logEphemeral(Owner owner, String sandbox, EventDetails details) {
        ephemeral.add(owner, () -> entry(owner, sandbox, details));
    }

    public Feed followEphemeral(Owner reader) {
        return ephemeral.follow(0, (owner, event) -> reader.sees(owner));
    }

    public void close() {
        published.finish();
        ephemeral.finish();
        audit.close();
    }
}
