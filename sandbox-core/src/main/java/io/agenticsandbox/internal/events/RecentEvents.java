package io.agenticsandbox.internal.events;

import io.agenticsandbox.Event;
import io.agenticsandbox.Feed;
import io.agenticsandbox.internal.policy.Owner;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.function.Supplier;

/** Keeps the latest events in memory, and passes each new one to the readers who may see it. */
final class RecentEvents {
    private static final int MAX_COUNT = 1000;
    private static final long MAX_CHARACTERS = 4 << 20;

    private record Owned(Owner owner, Event event, long characters) {}

    private record Reader(BiPredicate<Owner, Event> sees, QueuedFeed feed) {}

    private final boolean keepsAny;
    private final Deque<Owned> recent = new ArrayDeque<>();
    private final List<Reader> readers = new ArrayList<>();
    private long characters;

    RecentEvents(boolean keepsAny) {
        this.keepsAny = keepsAny;
    }

    /** The event is made under the lock, so that readers get ids in rising order. */
    synchronized Event add(Owner owner, Supplier<Event> make) {
        Event event = make.get();
        if (keepsAny) {
            long size = 0;
            for (Object detail : event.details().values()) {
                size += detail instanceof String text ? text.length() : 0;
            }
            recent.add(new Owned(owner, event, size));
            characters += size;
            while (recent.size() > MAX_COUNT || characters > MAX_CHARACTERS) {
                characters -= recent.remove().characters();
            }
        }
        readers.removeIf(
                reader -> reader.sees().test(owner, event) && !reader.feed().offer(event));
        return event;
    }

    synchronized Feed follow(long afterId, BiPredicate<Owner, Event> sees) {
        List<Event> missed = recent.stream()
                .filter(one -> one.event().id() > afterId && sees.test(one.owner(), one.event()))
                .map(Owned::event)
                .toList();
        QueuedFeed feed = new QueuedFeed(missed.stream());
        readers.removeIf(reader -> reader.feed().hasEnded());
        readers.add(new Reader(sees, feed));
        return feed;
    }

    synchronized void finish() {
        readers.forEach(reader -> reader.feed().finish());
    }
}
