package io.agenticsandbox.internal.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.Sandbox;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxOptions;
import io.agenticsandbox.Session;
import io.agenticsandbox.Settings;
import io.agenticsandbox.Target;
import io.agenticsandbox.Work;
import io.agenticsandbox.internal.lifecycle.Registry;
import io.agenticsandbox.internal.lifecycle.SandboxController;
import io.agenticsandbox.internal.lifecycle.model.Actor;
import io.agenticsandbox.internal.os.Folders;
import io.agenticsandbox.testing.Clients;
import io.agenticsandbox.testing.FakeMachineProvider;
import io.agenticsandbox.testing.FakeRuntime;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.constraints.IntRange;

/**
 * Clients fight over a few names and fewer slots, while machines die and starts fail. The seed fixes the plans and not
 * their interleaving, so each invariant must hold for every one.
 */
class ConcurrentClientsTest {
    private static final int SLOTS = 4;
    private static final Set<ErrorCode> EXPECTED = Set.of(
            ErrorCode.NOT_FOUND,
            ErrorCode.CONFLICT,
            ErrorCode.SANDBOX_LOST,
            ErrorCode.NOT_READY,
            ErrorCode.QUOTA_EXCEEDED);

    enum Action {
        CREATE,
        CALL,
        CALL_EPHEMERAL,
        SPAWN,
        STOP,
        SUSPEND,
        DELETE,
        KILL_MACHINE,
        FAIL_START
    }

    record Step(Action action, int sandbox, int other) {}

    @Provide
    Arbitrary<List<List<Step>>> plans() {
        Arbitrary<Integer> sandboxes = Arbitraries.of(0, 1, 2, 3, 4, 5);
        return Combinators.combine(Arbitraries.of(Action.class), sandboxes, sandboxes)
                .as(Step::new)
                .list()
                .ofSize(30)
                .list()
                .ofSize(3);
    }

    @Property(seed = "1", tries = 30, shrinking = ShrinkingMode.OFF)
    void everyCallGetsItsOwnAnswerOrACodeAndNothingIsLeft(
            @ForAll("plans") List<List<Step>> plans, @ForAll @IntRange(max = 2) int pool) throws Exception {
        Path state = Files.createTempDirectory("lifecycle");
        Settings settings = Settings.defaults()
                .withStateDir(state)
                .withCacheDir(state.resolve("cache"))
                .withPool(pool)
                .withMaxSandboxes(SLOTS)
                .withQueueTimeout(Duration.ofMillis(50));
        FakeRuntime runtime = new FakeRuntime();
        try {
            try (SandboxService service = new SandboxService(settings, new FakeMachineProvider(settings, runtime));
                    Session session = service.session()) {
                Clients.run(plans, step -> {
                    try {
                        carryOut(step, session, runtime);
                    } catch (SandboxException e) {
                        if (!EXPECTED.contains(e.code())) {
                            throw e;
                        }
                    }
                });
                runtime.failNextStarts(0);
                requireSoundFamilies(service.lifecycle.registry());
                deleteAll(service.lifecycle.registry());
                runtime.awaitAtMost(pool);
                requireEverySlotFree(session);
            }
            runtime.awaitAtMost(0);
            assertThat(runtime.misuses()).isEmpty();
            assertThat(runtime.maxClaimed()).isEqualTo(SLOTS);
        } finally {
            Folders.delete(state);
        }
    }

    private static void carryOut(Step step, Session session, FakeRuntime runtime) throws InterruptedException {
        String name = "box-" + step.sandbox();
        switch (step.action()) {
            case CREATE -> call(session.create(SandboxOptions.defaults().withName(name)), step);
            case CALL -> call(session.acquire(Target.of(name)), step);
            case CALL_EPHEMERAL -> call(session.acquire(Target.EPHEMERAL), step);
            case SPAWN -> {
                try (Sandbox parent = session.acquire(Target.of(name))) {
                    call(parent.spawn(SandboxOptions.defaults().withName("box-" + step.other())), step);
                }
            }
            case STOP -> session.controls(name).stop();
            case SUSPEND -> session.controls(name).suspend();
            case DELETE -> session.delete(Target.existing(name));
            case KILL_MACHINE -> runtime.killMachine(step.sandbox());
            case FAIL_START -> runtime.failNextStarts(1);
        }
    }

    private static void call(Sandbox sandbox, Step step) throws InterruptedException {
        try (sandbox) {
            assertThat(sandbox.run(Work.shell(step.toString())).stdout()).isEqualTo(sandbox.id() + " " + step);
        }
    }

    private static void requireSoundFamilies(Registry registry) {
        List<SandboxController> all = registry.all().toList();
        for (SandboxController sandbox : all) {
            assertThat(registry.named(sandbox.spec().scopedName()))
                    .as("its name leads to it")
                    .contains(sandbox);
            assertThat(all)
                    .as("it ends with its parent")
                    .containsAll(sandbox.lineage().toList());
        }
    }

    private static void deleteAll(Registry registry) {
        assertThat(registry.calls()).as("holds left").isZero();
        registry.all().forEach(sandbox -> sandbox.delete(Actor.SERVER, "was deleted"));
    }

    /** These stay held, so the service's end must remove them. */
    private static void requireEverySlotFree(Session session) throws InterruptedException {
        for (int slot = 0; slot < SLOTS; slot++) {
            assertThat(session.acquire(Target.EPHEMERAL).created()).isTrue();
        }
        assertThatThrownBy(() -> session.acquire(Target.EPHEMERAL)).hasMessageContaining("stayed busy");
    }
}
