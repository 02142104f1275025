package io.agenticsandbox.internal.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.Checkpoint;
import io.agenticsandbox.Controls;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Session;
import io.agenticsandbox.Target;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class LeasesAndDeadlinesTest {
    private static final Duration MINUTE = Duration.ofMinutes(1);

    private TestServer server;

    @BeforeEach
    void open(@TempDir Path state) throws Exception {
        server = new TestServer(state).start();
    }

    @AfterEach
    void close() {
        server.close();
    }

    @Test
    void adoptingAChildNeedsItsLease() throws Exception {
        server.create("parent");
        server.spawn("parent", "child");
        Session holder = server.lease("child", MINUTE);
        try (Sandbox parent = server.session.acquire(Target.of("parent"))) {
            assertThatThrownBy(() -> parent.adopt("child", Optional.empty())).hasMessageContaining("is leased");
        }
        try (Sandbox parent = holder.acquire(Target.of("parent"))) {
            parent.adopt("child", Optional.empty());
            assertThat(parent.checkpoints()).map(Checkpoint::name).containsExactly("before-adopt");
        }
    }

    @Test
    void aChildsDiffNeedsItsParentsLease() throws Exception {
        server.create("parent");
        server.spawn("parent", "child");
        server.lease("parent", MINUTE);
        try (Sandbox child = server.session.acquire(Target.of("child"))) {
            assertThatThrownBy(() -> child.diff(List.of())).hasMessageContaining("is leased");
        }
    }

    @Test
    void idleExpiryWaitsForTheLeaseOfADescendantToo() throws Exception {
        server.create("parent", SandboxOptions.defaults().withIdleTimeout(MINUTE));
        server.spawn("parent", "child");
        server.lease("child", MINUTE.multipliedBy(10));
        server.clock.advance(MINUTE.multipliedBy(9));
        assertThat(server.names()).containsExactly("parent", "child");
        server.clock.advance(MINUTE.multipliedBy(2));
        assertThat(server.names()).isEmpty();
    }

    @Test
    void idleTimeCountsFromTheEndOfTheLastCall() throws Exception {
        server.create("box", SandboxOptions.defaults().withIdleTimeout(MINUTE));
        try (Sandbox unused = server.session.acquire(Target.of("box"))) {
            server.clock.advance(Duration.ofSeconds(630));
        }
        server.clock.advance(Duration.ofSeconds(59));
        assertThat(server.names()).containsExactly("box");
        server.clock.advance(Duration.ofSeconds(2));
        assertThat(server.names()).isEmpty();
    }

    @Test
    void aTimeoutIsExtendedWhollyOrRefused() throws Exception {
        server.create("box", SandboxOptions.defaults().withTimeout(MINUTE).withLabels(Map.of("a", "b")));
        Controls controls = server.session.controls("box");
        server.clock.advance(MINUTE.minusMillis(1));
        controls.setTimeouts(SandboxOptions.defaults().withTimeout(MINUTE.multipliedBy(10)));
        server.clock.advance(MINUTE.multipliedBy(9));
        assertThat(controls.info().state()).isEqualTo(State.RUNNING);
        assertThat(controls.info().labels()).isEqualTo(Map.of("a", "b"));

        server.clock.advanceWithoutTimers(MINUTE.multipliedBy(2));
        assertThatThrownBy(() -> controls.setTimeouts(SandboxOptions.defaults().withTimeout(MINUTE)))
                .hasMessageContaining("has reached its timeout");
        server.clock.advance(Duration.ZERO);
        assertThat(server.names()).isEmpty();
    }

    @Test
    void theMaxLifetimeStopsTheWholeTree() throws Exception {
        server.start(server.defaults.withMaxLifetime(MINUTE));
        server.create("parent");
        server.clock.advance(Duration.ofSeconds(40));
        server.spawn("parent", "child");
        server.clock.advance(Duration.ofSeconds(30));
        assertThat(List.of(server.stateOf("parent"), server.stateOf("child"))).containsOnly(State.STOPPED);
    }
}
