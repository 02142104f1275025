package io.agenticsandbox.internal.gateway.bridge.nats;

import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import java.io.Closeable;
import java.io.IOException;

/** What carries a family's messages. Subjects are as the guest sees them: keeping families apart is the broker's job. */
interface Broker {
    /** The most bytes of a message, with its headers, that any broker takes from a guest. */
    int MAX_MESSAGE_BYTES = 1 << 20;

    /** The most that this one takes. Clients learn it from the greeting, before they connect. */
    default int maxMessageBytes(BridgeClient bridgeClient) {
        return MAX_MESSAGE_BYTES;
    }

    /** A failure's message is shown to the model. */
    Link connect(BridgeClient bridgeClient, Options options, Receiver receiver) throws IOException;

    /** Whether a connection hears its own messages, and whether a request that nobody hears is answered with status 503. */
    record Options(boolean echo, boolean noResponders) {}

    /** One guest connection's way in, for any thread. Closing it ends its subscriptions. */
    interface Link extends Closeable {
        void publish(Operation.Publish publish) throws IOException;

        void subscribe(Operation.Subscribe subscribe) throws IOException;

        /** An unknown subscription is ignored. */
        void unsubscribe(Operation.Unsubscribe unsubscribe) throws IOException;

        /** Has the receiver sent a PONG once all that came before has taken effect, which clients rely on to flush. */
        void ping() throws IOException;
    }

    /** One guest connection's way out. It blocks while the guest does not read. */
    interface Receiver {
        void deliver(Operation.Deliver message) throws IOException;

        void pong() throws IOException;

        void fail(Operation.Failure failure) throws IOException;

        /** The link has ended. */
        void disconnect();
    }
}
