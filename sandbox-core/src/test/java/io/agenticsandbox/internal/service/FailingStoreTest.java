package io.agenticsandbox.internal.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.Controls;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Session;
import io.agenticsandbox.Target;
import io.agenticsandbox.Tenant;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.os.Threads;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import org.assertj.core.api.ThrowableAssert;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The database refuses or delays a write at the worst moment, as on a disk that fills. */
@Timeout(120)
class FailingStoreTest {
    private TestServer server;
    private Session session;

    @BeforeEach
    void open(@TempDir Path state) throws Exception {
        server = new TestServer(state).start();
        session = server.session;
    }

    @AfterEach
    void close() {
        server.close();
    }

    @Test
    void aLaunchedSandboxWhoseFirstStartCannotBeStoredSaysSoAndStartsLater() throws Exception {
        server.refuse("UPDATE");
        String id =
                session.launch(SandboxOptions.defaults(), Optional.empty(), "").id();
        assertThat(session.controls(id)
                        .await(State.FAILED, Duration.ofMinutes(1))
                        .error()
                        .orElseThrow())
                .contains("no room");
        server.runtime.awaitAtMost(0);

        server.refuseNothing();
        TestServer.call(session, id);
    }

    @Test
    void aNamedSandboxThatCannotBeStoredLeavesNothing() throws Exception {
        server.refuse("INSERT");
        assertThatThrownBy(() -> session.acquire(Target.of("box"))).hasMessageContaining("no room");
        assertThat(server.names()).isEmpty();
        server.runtime.awaitAtMost(0);
    }

    @Test
    void anExpiryThatCannotBeStoredIsTriedAgain() throws Exception {
        server.refuse("DELETE");
        server.create("box", SandboxOptions.defaults().withIdleTimeout(Duration.ofSeconds(1)));
        server.clock.advance(Duration.ofMinutes(1));
        assertThat(server.names()).containsExactly("box");

        server.refuseNothing();
        server.clock.advance(Duration.ofMinutes(1));
        assertThat(server.names()).isEmpty();
        server.runtime.awaitAtMost(0);
    }

    @Test
    void aChangeThatCannotBeStoredChangesNothing() throws Exception {
        server.create("box");
        Controls controls = session.controls("box");
        try (Sandbox box = session.acquire(Target.of("box"))) {
            box.saveCheckpoint(Optional.of("good"));
            SandboxStatus before = server.statusOf("box");
            server.refuse("UPDATE", "DELETE");
            List<ThrowableAssert.ThrowingCallable> changes = List.of(
                    () -> controls.lease(Duration.ofHours(1)),
                    () -> controls.update(SandboxOptions.defaults().withLabels(Map.of("a", "b"))),
                    () -> box.deleteCheckpoint("good"),
                    () -> box.saveCheckpoint(Optional.empty()),
                    () -> box.restoreCheckpoint("good"),
                    controls::suspend,
                    controls::stop,
                    () -> session.delete(Target.existing("box")));
            for (ThrowableAssert.ThrowingCallable change : changes) {
                assertThatThrownBy(change).hasMessageContaining("no room");
                assertThat(server.statusOf("box")).isEqualTo(before);
                assertThat(TestServer.call(session, "box")).isEmpty();
            }
            server.refuseNothing();
            box.restoreCheckpoint("good");
        }
    }

    @Test
    void aWriteThatWaitsHoldsUpNoCallAndNoOtherTenant() throws Exception {
        Session other = server.sessionOf(Tenant.named("other"));
        other.acquire(Target.of("theirs")).close();
        server.create("parent");
        server.spawn("parent", "doomed");
        CountDownLatch waiting = new CountDownLatch(1);
        Semaphore disk = new Semaphore(0);
        server.beforeCommit = () -> {
            server.beforeCommit = () -> {};
            waiting.countDown();
            disk.acquireUninterruptibly();
        };
        Future<String> deletion = Threads.inBackground(() -> session.delete(Target.existing("doomed")));
        waiting.await();

        TestServer.call(session, "parent");
        TestServer.call(other, "theirs");
        other.acquire(Target.EPHEMERAL).close();
        assertThat(server.names()).containsExactly("parent", "doomed");

        disk.release();
        deletion.get();
        assertThat(server.names()).containsExactly("parent");
    }
}
