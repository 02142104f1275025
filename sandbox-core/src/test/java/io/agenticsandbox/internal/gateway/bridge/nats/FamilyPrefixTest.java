package io.agenticsandbox.internal.gateway.bridge.nats;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FamilyPrefixTest {
    private final FamilyPrefix prefix = new FamilyPrefix("f1");

    @Test
    void aQueueGroupBelongsToTheFamily() {
        assertThat(prefix.outward(new Operation.Subscribe(">", "audit", "1")))
                .isEqualTo(new Operation.Subscribe("sandbox.f1.>", "sandbox.f1.audit", "1"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"orders", "sandbox.f12.a", "sandbox.f1", "sandbox.f1."})
    void aForeignSubjectNeverComesIn(String foreign) {
        Content empty = new Content(new byte[0], new byte[0]);

        assertThat(prefix.inward(new Operation.Deliver(foreign, "1", "", empty)))
                .isEmpty();
        assertThat(prefix.inward(new Operation.Deliver("sandbox.f1.a", "1", foreign, empty)))
                .contains(new Operation.Deliver("a", "1", "", empty));
    }

    @Test
    void anAnswerThatNobodyRespondsNamesTheGuestsSubject() {
        Content answer =
                new Content("NATS/1.0 503\r\nNats-Subject: sandbox.f1.a\r\n\r\n".getBytes(ISO_8859_1), new byte[0]);

        Operation.Deliver own = prefix.inward(new Operation.Deliver("sandbox.f1.inbox", "1", "", answer))
                .orElseThrow();

        assertThat(new String(own.content().headers(), ISO_8859_1))
                .isEqualTo("NATS/1.0 503\r\nNats-Subject: a\r\n\r\n");
    }

    @Test
    void aRefusalNamesTheGuestsSubject() {
        assertThat(prefix.inward(new Operation.Failure("Permissions Violation for Publish to \"sandbox.f1.a\""))
                        .reason())
                .endsWith(" to \"a\"");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "*", "a.b", "a b"})
    void anIdMustBeOneToken(String id) {
        assertThatThrownBy(() -> new FamilyPrefix(id)).isInstanceOf(IllegalArgumentException.class);
    }
}
