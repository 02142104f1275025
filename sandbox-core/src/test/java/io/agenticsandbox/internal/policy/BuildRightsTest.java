package io.agenticsandbox.internal.policy;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Network;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.os.net.Destination;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BuildRightsTest {
    private static final Destination ROUTED = new Destination("inner.test", 443);

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aBuildReachesARouteOnlyIfItsCallerDoes(boolean isAllowed) {
        Network network = Network.defaults()
                .withAllowInternet(true)
                .withAllowedHosts(isAllowed ? List.of(ROUTED.host()) : List.of());
        Rights caller = Rights.ofOperator(Settings.defaults().withNetwork(network), Set.of(ROUTED))
                .narrowedTo(Optional.of(List.of(ROUTED.host())), Optional.empty());
        assertThat(caller.reaches(ROUTED)).isEqualTo(isAllowed);
        assertThat(caller.forBuild(List.of()).reaches(ROUTED)).isEqualTo(isAllowed);
    }
}
