package io.agenticsandbox.internal.gateway.bridge.nats;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GuestRulesTest {
    @ParameterizedTest
    @ValueSource(strings = {".a", "a.", "a..b", ".", ">.a"})
    void aBrokenSubjectIsRefusedEverywhere(String subject) {
        assertThatThrownBy(() -> publish(subject, "", "")).hasMessageStartingWith("Invalid Subject");
        assertThatThrownBy(() -> publish("a", subject, "")).hasMessageStartingWith("Invalid Subject");
        assertThatThrownBy(() -> GuestRules.check(new Operation.Subscribe(subject, "", "1")))
                .hasMessageStartingWith("Invalid Subject");
    }

    @ParameterizedTest
    @ValueSource(strings = {"*", ">", "a.*.b", "a.>"})
    void onlySubscriptionsTakeWildcards(String subject) throws Violation {
        GuestRules.check(new Operation.Subscribe(subject, "", "1"));
        assertThatThrownBy(() -> publish(subject, "", "")).hasMessageStartingWith("Invalid Publish Subject");
    }

    @Test
    void namesAreBounded() throws Violation {
        publish("a".repeat(1024), "", "");
        assertThatThrownBy(() -> publish("a".repeat(1025), "", "")).isInstanceOf(Violation.class);
        assertThatThrownBy(() -> GuestRules.check(new Operation.Subscribe("a", "q".repeat(1025), "1")))
                .isInstanceOf(Violation.class);
    }

    @Test
    void headersThatAServerObeysAreRefused() throws Violation {
        publish("a", "", "NATS/1.0~Nats-Msg-Id: 1~Colour:red~~");
        assertThatThrownBy(() -> publish("a", "", "NATS/1.0~A: b~Nats-Trace-Dest: other~~"))
                .hasMessageStartingWith("Reserved Header");
        assertThatThrownBy(() -> publish("a", "", "NATS/1.0~nats-rollup:all~~"))
                .hasMessageStartingWith("Reserved Header");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "~~",
                "NATS/1.0~",
                "Nats-Rollup: all~~",
                "NATS/1.0Nats-Rollup: all~~",
                "NATS/1.0~ Nats-Rollup: all~~",
                "NATS/1.0~A: b\nNats-Rollup: all~~",
                "NATS/1.0~~Nats-Rollup: all~~",
                "NATS/1.0~no colon~~"
            })
    void headersThatCouldBeReadInTwoWaysAreRefused(String headers) {
        assertThatThrownBy(() -> publish("a", "", headers)).hasMessageStartingWith("Parser Error");
    }

    /** A tilde stands for CR LF. */
    private static void publish(String subject, String replyTo, String headers) throws Violation {
        GuestRules.check(new Operation.Publish(
                subject, replyTo, new Content(headers.replace("~", "\r\n").getBytes(ISO_8859_1), new byte[0])));
    }
}
