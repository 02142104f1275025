package io.agenticsandbox.internal.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Session;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Work;
import io.agenticsandbox.testing.FakeMachineProvider;
import io.agenticsandbox.testing.FakeRuntime;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The database refuses a write at the worst moment, as on a disk that fills. */
class FailingStoreTest {
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    @TempDir
    Path state;

    private final FakeRuntime runtime = new FakeRuntime();
    private SandboxService service;
    private Session session;

    @BeforeEach
    void open() throws Exception {
        Settings settings = Settings.defaults()
                .withStateDir(state)
                .withCacheDir(state.resolve("cache"))
                .withPool(0)
                .withDurable(true);
        service = new SandboxService(settings, new FakeMachineProvider(settings, runtime));
        service.start();
        session = service.session();
    }

    @AfterEach
    void close() {
        recover();
        service.close();
        assertThat(runtime.misuses()).isEmpty();
    }

    @Test
    void aLaunchedSandboxWhoseFirstStartCannotBeStoredSaysSoAndStartsLater() throws Exception {
        refuse("UPDATE");
        String id =
                session.launch(SandboxOptions.defaults(), Optional.empty(), "").id();

        assertThat(session.controls(id).await(State.FAILED, PATIENCE).error().orElseThrow())
                .contains("no room");
        runtime.awaitAtMost(0);
        recover();
        try (Sandbox sandbox = session.acquire(Target.existing(id))) {
            assertThat(sandbox.run(Work.shell("hello")).stdout()).isEqualTo(id + " hello");
        }
    }

    @Test
    void aNamedSandboxThatCannotBeStoredLeavesNothing() throws Exception {
        refuse("INSERT");

        assertThatThrownBy(() -> session.acquire(Target.of("box"))).hasMessageContaining("no room");
        assertThat(session.list(Map.of())).isEmpty();
        runtime.awaitAtMost(0);
    }

    @Test
    void anExpiryThatCannotBeStoredIsTriedAgain() throws Exception {
        refuse("DELETE");
        session.create(SandboxOptions.defaults().withName("box").withIdleTimeout(Duration.ofMillis(1)))
                .close();

        service.registry.await(() -> service.registry.all().isEmpty(), Deadlines.RETRY_PAUSE.multipliedBy(3));
        assertThat(session.list(Map.of())).hasSize(1);
        recover();
        runtime.awaitAtMost(0);
    }

    private void refuse(String statement) {
        service.database.update(
                "CREATE TRIGGER full BEFORE " + statement + " ON sandboxes BEGIN SELECT RAISE(ABORT, 'no room'); END");
    }

    private void recover() {
        service.database.update("DROP TRIGGER IF EXISTS full");
    }
}
