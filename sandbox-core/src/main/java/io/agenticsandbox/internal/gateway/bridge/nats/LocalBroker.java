package io.agenticsandbox.internal.gateway.bridge.nats;

import io.agenticsandbox.internal.gateway.bridge.Visitor;
import java.util.HashMap;
import java.util.Map;

/** Carries messages within this process. A family takes memory only while it has a connection. */
final class LocalBroker implements Broker {
    /** What may wait unread, and how many subscriptions all of a sandbox's connections may have. */
    record Bounds(long connectionBytes, long sandboxBytes, int sandboxSubscriptions) {}

    private static final class Family {
        final Router router = new Router();
        final Map<String, Member> members = new HashMap<>();
    }

    /** What the connections of one sandbox draw on together. */
    private static final class Member {
        final Allowance bytes;
        final Allowance subscriptions;
        int connections;

        Member(Bounds bounds) {
            this.bytes = new Allowance(bounds.sandboxBytes());
            this.subscriptions = new Allowance(bounds.sandboxSubscriptions());
        }
    }

    private final Bounds bounds;
    private final Map<String, Family> families = new HashMap<>();

    LocalBroker(Bounds bounds) {
        this.bounds = bounds;
    }

    /** Returns the interface, or verifying the caller would load it at the server's start. */
    static Broker withUsualBounds() {
        return new LocalBroker(new Bounds(8 << 20, 32 << 20, 4096));
    }

    @Override
    public synchronized Broker.Link connect(Visitor visitor, Options options, Receiver receiver) {
        Family family = families.computeIfAbsent(visitor.familyId(), id -> new Family());
        Member member = family.members.computeIfAbsent(visitor.sandboxId(), id -> new Member(bounds));
        member.connections++;
        Outbox outbox = Outbox.start(
                receiver, new Allowance(bounds.connectionBytes()), member.bytes, () -> reportLoss(visitor));
        return new LocalLink(
                family.router, options, outbox, member.subscriptions, () -> leave(visitor, family, member));
    }

    synchronized int familiesConnected() {
        return families.size();
    }

    private synchronized void leave(Visitor visitor, Family family, Member member) {
        if (--member.connections == 0) {
            family.members.remove(visitor.sandboxId());
        }
        if (family.members.isEmpty()) {
            families.remove(visitor.familyId());
        }
    }

    private void reportLoss(Visitor visitor) {
        visitor.refused(
                GuestSession.AUDIT_KIND,
                "Slow Consumer",
                "Messages for this sandbox were dropped, because a subscriber does not keep up. "
                        + (bounds.connectionBytes() >> 20) + " MiB may wait for one connection, and "
                        + (bounds.sandboxBytes() >> 20)
                        + " MiB for the sandbox. Read sooner, or close subscriptions that you do not need.");
    }
}
