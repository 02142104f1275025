package io.agenticsandbox.internal.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.Session;
import io.agenticsandbox.Target;
import io.agenticsandbox.Tenant;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class CapacityTest {
    private TestServer server;

    @BeforeEach
    void open(@TempDir Path state) {
        server = new TestServer(state);
    }

    @AfterEach
    void close() {
        server.close();
    }

    @Test
    void anUnleasedSandboxIsStoppedBeforeALeasedOne() throws Exception {
        server.start(server.defaults.withMaxSandboxes(2));
        server.create("leased");
        server.lease("leased", Duration.ofHours(1));
        server.create("unleased");
        server.create("third");
        assertThat(server.stateOf("leased")).isEqualTo(State.RUNNING);
        assertThat(server.stateOf("unleased")).isEqualTo(State.STOPPED);
    }

    @Test
    void makingRoomWaitsForNoDiskToBeDeleted() throws Exception {
        server.start(server.defaults.withMaxSandboxes(1));
        server.create("large");
        server.create("idle");
        Semaphore slowDisk = new Semaphore(0);
        server.runtime.failWhen(point -> {
            if (point.equals("delete")) {
                slowDisk.acquireUninterruptibly();
            }
            return false;
        });
        server.session.delete(Target.existing("large"));
        server.create("new");
        server.session.delete(Target.existing("new"));
        TestServer.call(server.session, "idle");
        slowDisk.release(2);
    }

    @Test
    void aTenantThatKeepsEverySlotBusyGivesUpThoseAboveItsShare() throws Exception {
        server.start(server.defaults.withMaxSandboxes(4).withQueueTimeout(Duration.ofMillis(400)));
        Session busy = server.sessionOf(Tenant.named("busy"));
        for (int number = 0; number < 4; number++) {
            assertThat(busy.acquire(Target.of("box-" + number)).created()).isTrue();
        }
        assertThat(server.session.acquire(Target.of("first")).created()).isTrue();
        server.create("second");

        assertThatThrownBy(() -> busy.acquire(Target.of("more"))).hasMessageContaining("stayed busy");
        assertThat(server.stateOf("second")).isEqualTo(State.RUNNING);
        assertThat(busy.list(Map.of()))
                .filteredOn(info -> info.state() == State.RUNNING)
                .hasSize(2);
    }

    @Test
    void aSandboxThatCannotBeSavedIsPassedOver() throws Exception {
        server.start(server.defaults.withMaxSandboxes(2));
        server.runtime.outlastServers();
        server.create("stuck");
        server.create("other");
        server.runtime.failOnce("flush");
        server.create("third");
        assertThat(server.stateOf("stuck")).isEqualTo(State.RUNNING);
        assertThat(server.stateOf("other")).isEqualTo(State.STOPPED);
    }
}
