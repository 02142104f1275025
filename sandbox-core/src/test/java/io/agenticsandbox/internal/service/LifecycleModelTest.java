package io.agenticsandbox.internal.service;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxInfo.State;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.internal.database.StorageRefs;
import io.agenticsandbox.internal.lifecycle.Lifecycle;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.model.Phase;
import io.agenticsandbox.internal.lifecycle.model.SandboxStatus;
import io.agenticsandbox.internal.lifecycle.store.Position;
import io.agenticsandbox.internal.lifecycle.store.RowFilter;
import io.agenticsandbox.internal.lifecycle.store.SandboxStore;
import io.agenticsandbox.internal.os.Folders;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Runs one story through every kind of transition, once for each commit and each effect in it, with that one failing.
 * After every step the controllers must agree with the store, and all that the store names must exist.
 */
@Timeout(600)
class LifecycleModelTest {
    private static final int SLOTS = 3;

    private interface Step {
        void run(TestServer server) throws Exception;
    }

    private static final List<Step> STORY = List.of(
            server -> server.create("a"),
            server -> server.session
                    .controls("a")
                    .update(SandboxOptions.defaults().withLabels(Map.of("k", "v"))),
            server -> server.lease("a", Duration.ofHours(1)).controls("a").endLease(),
            server -> server.clock.advance(Duration.ofHours(2)),
            server -> inA(server, a -> a.saveCheckpoint(Optional.of("one"))),
            server -> server.spawn("a", "child"),
            server -> inA(server, a -> a.restoreCheckpoint("one")),
            server -> inA(server, a -> a.adopt("child", Optional.empty())),
            server -> inA(server, a -> a.deleteCheckpoint("one")),
            server -> server.session.acquire(Target.EPHEMERAL).close(),
            server -> server.session.controls("a").suspend(),
            server -> TestServer.call(server.session, "a"),
            LifecycleModelTest::killMachine,
            server -> TestServer.call(server.session, "a"),
            server -> server.create("b", SandboxOptions.defaults().withTimeout(Duration.ofMinutes(1))),
            server -> server.create("c", SandboxOptions.defaults().withIdleTimeout(Duration.ofMinutes(1))),
            server -> server.create("evicting"),
            server -> server.clock.advance(Duration.ofMinutes(5)),
            server -> server.session.controls("evicting").stop(),
            server -> server.session.delete(Target.existing("a")));

    private interface Action {
        void on(Sandbox sandbox) throws InterruptedException;
    }

    /** Counts the points that can fail, and fails one of them. */
    private static final class Fault {
        final AtomicInteger passed = new AtomicInteger();
        final Set<String> seen = ConcurrentHashMap.newKeySet();
        final int number;
        volatile String hit = "nothing";

        Fault(int number) {
            this.number = number;
        }

        boolean strikes(String point) {
            seen.add(point);
            boolean isDue = passed.incrementAndGet() == number;
            hit = isDue ? point : hit;
            return isDue;
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void memoryAndStoreAgreeWhicheverCommitOrEffectFails(boolean hasSnapshots, @TempDir Path folder) throws Exception {
        Fault none = new Fault(0);
        assertThat(run(folder.resolve("none"), hasSnapshots, none)).isEmpty();
        assertThat(none.seen).contains("commit", "publish", "start", "claim", "flush", "sync", "delete");
        assertThat(none.seen.contains("snapshot")).isEqualTo(hasSnapshots);

        List<Future<List<String>>> runs = new ArrayList<>();
        // A run mostly waits for the disk.
        try (ExecutorService threads = Executors.newFixedThreadPool(8)) {
            for (int number = 1; number <= none.passed.get(); number++) {
                Fault fault = new Fault(number);
                runs.add(threads.submit(() -> {
                    try {
                        return run(folder.resolve("run-" + fault.number), hasSnapshots, fault);
                    } catch (AssertionError | RuntimeException e) {
                        throw new AssertionError("Fault " + fault.number + " hit " + fault.hit, e);
                    }
                }));
            }
        }
        int refused = 0;
        for (Future<List<String>> run : runs) {
            refused += run.get().isEmpty() ? 0 : 1;
        }
        assertThat(refused).as("runs in which a caller saw the fault").isGreaterThan(STORY.size());
    }

    /** Returns the refusals. */
    private static List<String> run(Path state, boolean hasSnapshots, Fault fault) throws Exception {
        List<String> refusals = new ArrayList<>();
        try (TestServer server = new TestServer(state)) {
            Settings settings = server.defaults
                    .withMaxSandboxes(SLOTS)
                    .withQueueTimeout(Duration.ofSeconds(10))
                    .withRetain(Duration.ofDays(30));
            server.start(settings);
            if (hasSnapshots) {
                server.runtime.takeSnapshotsIn(state.resolve("disks"));
            }
            inject(server, fault::strikes);
            for (Step step : STORY) {
                try {
                    step.run(server);
                } catch (SandboxException e) {
                    refusals.add(e.getMessage());
                }
                requireAgreement(server);
            }
            inject(server, point -> false);
            server.clock.advance(Duration.ofMinutes(1));

            List<String> names = server.names();
            server.start(settings);
            assertThat(server.names()).isEqualTo(names);
            for (String name : names) {
                TestServer.call(server.session, name);
                requireAgreement(server);
            }
            for (String name : names.reversed()) {
                server.session.delete(Target.existing(name));
            }
            server.runtime.awaitAtMost(0);
            server.stop();
            assertThat(Folders.list(state.resolve("disks")))
                    .as("saved states left")
                    .isEmpty();
            assertThat(server.runtime.maxClaimed()).isLessThanOrEqualTo(SLOTS + 1);
        }
        return refusals;
    }

    private static void inject(TestServer server, Predicate<String> strikes) {
        server.runtime.failWhen(strikes);
        server.beforeCommit = () -> {
            if (strikes.test("commit")) {
                throw new SandboxException(INTERNAL, "a commit failed, as planned.");
            }
        };
        server.service.listen(event -> {
            if (event.type().matches("sandbox\\.(created|started|stopped|suspended)")
                    && server.runtime.fails("publish")) {
                throw new IllegalStateException("a listener failed, as planned");
            }
        });
    }

    private static void requireAgreement(TestServer server) {
        Lifecycle lifecycle = server.service.lifecycle;
        Map<String, SandboxStatus> stored = lifecycle.store().list(RowFilter.ALL, Position.START, 100).stream()
                .filter(row -> row.server().isEmpty()
                        || row.server()
                                .equals(server.service.env.provider().folder().id()))
                .collect(Collectors.toMap(row -> row.spec().id(), SandboxStore.Row::status));
        List<SandboxController> loaded = lifecycle.registry().all().toList();
        assertThat(loaded.stream()
                        .collect(Collectors.toMap(
                                SandboxController::id, one -> one.status().stored())))
                .isEqualTo(stored);
        assertThat(lifecycle.registry().calls()).as("holds left").isZero();
        for (SandboxController sandbox : loaded) {
            SandboxStatus status = sandbox.status();
            assertThat(status.phase()).isNotIn(Phase.STARTING, Phase.STOPPING);
            assertThat(!status.hasStarted() || server.runtime.hasDisk(status.storage()))
                    .as("its disk exists")
                    .isTrue();
            assertThat(status.state() == State.RUNNING || !server.runtime.hasMachineOn(status.storage()))
                    .as("only a running sandbox has a machine")
                    .isTrue();
            status.savedStates()
                    .forEach(state -> assertThat(server.defaults.stateDir().resolve("disks/" + state.storage()))
                            .isDirectory());
            if (sandbox.spec().durable()) {
                assertThat(new StorageRefs(server.database).of(sandbox.id()))
                        .map(StorageRefs.StorageRef::name)
                        .containsExactlyInAnyOrderElementsOf(status.storageNames());
            }
        }
    }

    /** The server notices on another thread. A call that came sooner would rightly be refused as lost. */
    private static void killMachine(TestServer server) throws InterruptedException {
        server.runtime.killMachine(0);
        try {
            TestServer.call(server.session, "a");
        } catch (SandboxException e) {
            if (e.code() != ErrorCode.SANDBOX_LOST) {
                throw e;
            }
        }
    }

    private static void inA(TestServer server, Action action) throws InterruptedException {
        try (Sandbox sandbox = server.session.acquire(Target.existing("a"))) {
            action.on(sandbox);
        }
    }
}
