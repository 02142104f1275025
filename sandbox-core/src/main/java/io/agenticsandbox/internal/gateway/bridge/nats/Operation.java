package io.agenticsandbox.internal.gateway.bridge.nats;

import io.agenticsandbox.schema.JsonObject;

/** One operation of the NATS client protocol. Its strings hold the wire's bytes as ISO 8859-1, and an absent word is empty. */
sealed interface Operation {
    record Info(JsonObject fields) implements Operation {}

    record Connect(JsonObject fields) implements Operation {}

    /** PUB, or with headers HPUB. */
    record Publish(String subject, String replyTo, Content content) implements Operation {}

    /** MSG, or with headers HMSG. */
    record Deliver(String subject, String subscription, String replyTo, Content content) implements Operation {}

    record Subscribe(String subject, String queue, String subscription) implements Operation {}

    /** Takes effect once the subscription has had that many messages in all, so zero means now. */
    record Unsubscribe(String subscription, long afterMessages) implements Operation {}

    /** -ERR. */
    record Failure(String reason) implements Operation {}

    /** The operations without arguments. */
    enum Signal implements Operation {
        PING,
        PONG,
        OK
    }
}
