package io.agenticsandbox.internal.gateway.bridge.nats;

import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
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
        final Permits bytes;
        final Permits subscriptions;
        int connections;

        Member(Bounds bounds) {
            this.bytes = new Permits(bounds.sandboxBytes());
            this.subscriptions = new Permits(bounds.sandboxSubscriptions());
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
    public synchronized Broker.Link connect(BridgeClient bridgeClient, Options options, Receiver receiver) {
        Family family = families.computeIfAbsent(bridgeClient.familyId(), id -> new Family());
        Member member = family.members.computeIfAbsent(bridgeClient.sandboxId(), id -> new Member(bounds));
        member.connections++;
        Outbox outbox = Outbox.start(
                receiver, new Permits(bounds.connectionBytes()), member.bytes, () -> reportLoss(bridgeClient));
        return new LocalLink(
                family.router, options, outbox, member.subscriptions, () -> leave(bridgeClient, family, member));
    }

    synchronized int familiesConnected() {
        return families.size();
    }

    private synchronized void leave(BridgeClient bridgeClient, Family family, Member member) {
        if (--member.connections == 0) {
            family.members.remove(bridgeClient.sandboxId());
        }
        if (family.members.isEmpty()) {
            families.remove(bridgeClient.familyId());
        }
    }

    private void reportLoss(BridgeClient bridgeClient) {
        bridgeClient.refused(
                GuestSession.AUDIT_KIND,
                "Slow Consumer",
                "Messages for this sandbox were dropped, because a subscriber does not keep up. "
                        + (bounds.connectionBytes() >> 20) + " MiB may wait for one connection, and "
                        + (bounds.sandboxBytes() >> 20)
                        + " MiB for the sandbox. Read sooner, or close subscriptions that you do not need.");
    }
}
