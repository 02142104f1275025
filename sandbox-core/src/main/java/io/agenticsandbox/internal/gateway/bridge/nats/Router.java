package io.agenticsandbox.internal.gateway.bridge.nats;

import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Deliver;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Publish;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Subscribe;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Unsubscribe;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;

/** One family's subscriptions, and which of them get a message. A connection is known by its outbox. */
final class Router {
    private record Key(Outbox outbox, String subscription) {}

    private static final class Route {
        final Key key;
        final Subscribe wish;
        final Permits drawnFrom;
        long delivered;
        long limit = Long.MAX_VALUE;

        Route(Key key, Subscribe wish, Permits drawnFrom) {
            this.key = key;
            this.wish = wish;
            this.drawnFrom = drawnFrom;
        }
    }

    private final Map<Key, Route> routes = new LinkedHashMap<>();

    /** False if the allowance is spent. An id that is in use keeps its subscription. */
    synchronized boolean add(Outbox outbox, Subscribe wish, Permits subscriptions) {
        Key key = new Key(outbox, wish.subscription());
        if (routes.containsKey(key)) {
            return true;
        }
        if (!subscriptions.tryTake(1)) {
            return false;
        }
        routes.put(key, new Route(key, wish, subscriptions));
        return true;
    }

    synchronized void limit(Outbox outbox, Unsubscribe end) {
        Route route = routes.get(new Key(outbox, end.subscription()));
        if (route != null) {
            route.limit = end.afterMessages();
            removeIfSpent(route);
        }
    }

    synchronized void removeAll(Outbox outbox) {
        routes.values().stream()
                .filter(route -> route.key.outbox().equals(outbox))
                .toList()
                .forEach(this::remove);
    }

    /** False if nobody in the audience subscribes to it. */
    boolean send(Publish message, Predicate<Outbox> audience) {
        List<Outbox> full = new ArrayList<>();
        boolean isWanted;
        synchronized (this) {
            List<List<Route>> takers = takersOf(message.subject(), audience);
            takers.forEach(candidates -> offerToOne(candidates, message).ifPresent(full::add));
            isWanted = !takers.isEmpty();
        }
        // A report writes to the audit log, which the rest of the family should not wait for.
        full.forEach(Outbox::noteLoss);
        return isWanted;
    }

    /** Each list gets one copy: it is a plain subscription, or a queue group in random order. */
    private List<List<Route>> takersOf(String subject, Predicate<Outbox> audience) {
        List<List<Route>> takers = new ArrayList<>();
        Map<String, List<Route>> groups = new HashMap<>();
        for (Route route : routes.values()) {
            if (!Wildcards.matches(route.wish.subject(), subject) || !audience.test(route.key.outbox())) {
                continue;
            }
            if (route.wish.queue().isEmpty()) {
                takers.add(List.of(route));
            } else {
                groups.computeIfAbsent(route.wish.queue(), name -> new ArrayList<>())
                        .add(route);
            }
        }
        groups.values().forEach(group -> Collections.shuffle(group, ThreadLocalRandom.current()));
        takers.addAll(groups.values());
        return takers;
    }

    /** If none has room, returns one that lost the message. */
    private Optional<Outbox> offerToOne(List<Route> candidates, Publish message) {
        for (Route route : candidates) {
            if (route.key
                    .outbox()
                    .offer(new Deliver(
                            message.subject(), route.key.subscription(), message.replyTo(), message.content()))) {
                route.delivered++;
                removeIfSpent(route);
                return Optional.empty();
            }
        }
        return Optional.of(candidates.getFirst().key.outbox());
    }

    private void removeIfSpent(Route route) {
        if (route.delivered >= route.limit) {
            remove(route);
        }
    }

    private void remove(Route route) {
        routes.remove(route.key);
        route.drawnFrom.giveBack(1);
    }
}
