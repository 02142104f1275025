package io.agenticsandbox.internal.gateway.bridge.nats;

import static io.agenticsandbox.schema.InvalidValueException.quote;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Deliver;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Failure;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Publish;
import io.agenticsandbox.internal.gateway.bridge.nats.Operation.Subscribe;
import java.util.Optional;
import java.util.regex.Pattern;

/** Translates between a guest's subjects and those of a shared server, where a family has sandbox.ID.> alone. */
final class FamilyPrefix {
    private static final Pattern ONE_TOKEN = Pattern.compile("[\\w-]+");
    private static final String NO_RESPONDERS = "NATS/1.0 503\r\nNats-Subject: ";

    private final String prefix;

    FamilyPrefix(String familyId) {
        if (!ONE_TOKEN.matcher(familyId).matches()) {
            throw new IllegalArgumentException(quote(familyId) + " is not one token of a subject");
        }
        this.prefix = "sandbox." + familyId + ".";
    }

    Publish outward(Publish publish) {
        return new Publish(prefix + publish.subject(), addIfPresent(publish.replyTo()), publish.content());
    }

    /** The queue gets it too, or a guest could join an outside group and take that group's messages. */
    Subscribe outward(Subscribe subscribe) {
        return new Subscribe(prefix + subscribe.subject(), addIfPresent(subscribe.queue()), subscribe.subscription());
    }

    /** A message with a foreign subject is dropped. One with a foreign reply subject loses that. */
    Optional<Deliver> inward(Deliver message) {
        String replyTo = remove(message.replyTo()).orElse("");
        return remove(message.subject())
                .map(subject -> new Deliver(subject, message.subscription(), replyTo, inward(message.content())));
    }

    /** Clients find the subscription that a refusal is about by the subject in its text. */
    Failure inward(Failure failure) {
        return new Failure(failure.reason().replace("\"" + prefix, "\""));
    }

    /** Newer servers name the subject that nobody heard in their 503. */
    private Content inward(Content content) {
        String headers = new String(content.headers(), ISO_8859_1);
        return headers.startsWith(NO_RESPONDERS + prefix)
                ? new Content(
                        (NO_RESPONDERS + headers.substring(NO_RESPONDERS.length() + prefix.length()))
                                .getBytes(ISO_8859_1),
                        content.payload())
                : content;
    }

    private String addIfPresent(String name) {
        return name.isEmpty() ? name : prefix + name;
    }

    private Optional<String> remove(String subject) {
        return subject.startsWith(prefix) && subject.length() > prefix.length()
                ? Optional.of(subject.substring(prefix.length()))
                : Optional.empty();
    }
}
