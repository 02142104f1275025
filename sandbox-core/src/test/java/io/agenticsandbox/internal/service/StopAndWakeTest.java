package io.agenticsandbox.internal.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class StopAndWakeTest {
    private TestServer server;

    @BeforeEach
    void open(@TempDir Path state) throws Exception {
        server = new TestServer(state).start();
        server.runtime.takeSnapshotsIn(state.resolve("disks"));
        server.create("box");
    }

    @AfterEach
    void close() {
        server.close();
    }

    @Test
    void aStopThatCannotSaveFailsAndTheSandboxRunsOn() throws Exception {
        server.runtime.outlastServers();
        server.runtime.failOnce("flush");
        assertThatThrownBy(server.session.controls("box")::stop).hasMessageContaining("could not be saved");
        assertThat(server.stateOf("box")).isEqualTo(State.RUNNING);
        assertThat(TestServer.call(server.session, "box")).isEmpty();

        server.session.controls("box").stop();
        assertThat(server.stateOf("box")).isEqualTo(State.STOPPED);
    }

    /** A failing sync shows that the new disk is synced before the old one goes. */
    @ParameterizedTest
    @ValueSource(strings = {"start", "claim", "sync"})
    void aFailedWakeKeepsTheMemoryAndTheOldDisk(String point) throws Exception {
        server.session.controls("box").suspend();
        SandboxStatus asleep = server.statusOf("box");
        server.runtime.failOnce(point);
        assertThatThrownBy(() -> TestServer.call(server.session, "box")).hasMessageContaining("memory is kept");
        assertThat(server.stateOf("box")).isEqualTo(State.FAILED);

        server.start();
        assertThat(server.statusOf("box").suspension()).isEqualTo(asleep.suspension());
        assertThat(server.runtime.hasDisk(asleep.storage())).isTrue();
        assertThat(TestServer.call(server.session, "box"))
                .as("notices of a loss")
                .isEmpty();
        assertThat(server.statusOf("box").storage()).isNotEqualTo(asleep.storage());
        server.runtime.awaitAtMost(1);
    }

    @Test
    void stoppingASuspendedSandboxDropsItsMemory() throws Exception {
        server.session.controls("box").suspend();
        server.session.controls("box").stop();
        assertThat(TestServer.call(server.session, "box"))
                .singleElement()
                .asString()
                .contains("was restarted");
    }
}
