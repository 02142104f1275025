package io.agenticsandbox.internal.gateway.bridge.nats;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.agenticsandbox.Integration;
import io.agenticsandbox.Network;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.net.Trust;
import io.agenticsandbox.internal.os.net.Upstreams;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NatsBridgeTest {
    private static final Integration PLAIN = at("nats://127.0.0.1");

    @ParameterizedTest
    @ValueSource(
            strings = {
                "https://127.0.0.1",
                "nats://me:walnut@127.0.0.1",
                "nats://127.0.0.1/walnut",
                "nats://127.0.0.1:0",
                "nats:walnut"
            })
    void aBadEndpointIsRefusedWithoutBeingRepeated(String endpoint) {
        assertThat(refusal(at(endpoint))).contains("nats://HOST").doesNotContain("walnut");
    }

    @Test
    void settingsThatCannotBeHonouredAreRefused() {
        assertThat(refusal(PLAIN, PLAIN)).contains("exactly one");
        assertThat(refusal(PLAIN.withUser("me"))).contains("no secret");
        assertThat(refusal(PLAIN.withReadOnly(true))).contains("readOnly");
        assertThat(refusal(PLAIN.withPrefix("team"))).contains("prefix");
    }

    private static Integration at(String endpoint) {
        return Integration.of(Integration.Type.NATS, URI.create(endpoint));
    }

    private static String refusal(Integration... integrations) {
        Upstreams upstreams = new Upstreams(Network.defaults(), new Trust(List.of()));
        SandboxException refusal =
                catchThrowableOfType(SandboxException.class, () -> new NatsBridge(List.of(integrations), upstreams));
        assertThat(refusal.code()).isEqualTo(INVALID_ARGUMENT);
        return String.valueOf(refusal.getMessage());
    }
}
