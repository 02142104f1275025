package io.agenticsandbox.internal.gateway.bridge.nats;

import java.util.HashMap;
import java.util.Map;

/** Counts the live subscriptions of one connection, including those that end by themselves. */
final class Subscriptions {
    static final int MAX_COUNT = 1024;

    private static final class Tally {
        long delivered;
        long limit = Long.MAX_VALUE;
    }

    private final Map<String, Tally> live = new HashMap<>();

    /** False if the id is in use. */
    synchronized boolean add(String id) throws Violation {
        if (live.containsKey(id)) {
            return false;
        }
        if (live.size() >= MAX_COUNT) {
            throw new Violation(
                    "Maximum Subscriptions Exceeded",
                    "a connection may have " + MAX_COUNT + " subscriptions, so use wildcards");
        }
        live.put(id, new Tally());
        return true;
    }

    /** True if that ends the subscription now. */
    synchronized boolean limit(String id, long messages) {
        Tally tally = live.get(id);
        if (tally == null) {
            return false;
        }
        tally.limit = messages;
        return removeIfSpent(id, tally);
    }

    /** True if that was the subscription's last message. */
    synchronized boolean countDelivery(String id) {
        Tally tally = live.get(id);
        if (tally == null) {
            return false;
        }
        tally.delivered++;
        return removeIfSpent(id, tally);
    }

    private boolean removeIfSpent(String id, Tally tally) {
        return tally.delivered >= tally.limit && live.remove(id) != null;
    }
}
