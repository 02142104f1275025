package io.agenticsandbox.internal.runtime.pool;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.ErrorCode;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.runtime.MachineConfig;
import io.agenticsandbox.testing.Clients;
import io.agenticsandbox.testing.FakeRuntime;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

/** The seed fixes the plans and not their interleaving, so each invariant must hold for every one. */
class WarmPoolModelTest {
    enum Step {
        TAKE,
        TAKE_INTERRUPTED,
        FILL,
        FAIL_STARTS,
        KILL_MACHINE
    }

    private static final MachineConfig CONFIG = MachineConfig.defaultOf(Settings.defaults());

    @Property(seed = "1", tries = 40, shrinking = ShrinkingMode.OFF)
    void noSandboxIsHandedOutTwiceOrLeakedAndThePoolStaysWithinItsBounds(
            @ForAll @IntRange(min = 1, max = 3) int floor,
            @ForAll @IntRange(max = 3) int headroom,
            @ForAll boolean closesEarly,
            @ForAll @Size(4) List<@Size(12) List<Step>> plans)
            throws Exception {
        FakeRuntime runtime = new FakeRuntime();
        int ceiling = floor + headroom;
        WarmPool pool = new WarmPool(floor, ceiling, Duration.ofMillis(5), () -> StartedMachine.fresh(runtime, CONFIG));
        Set<String> handedOut = ConcurrentHashMap.newKeySet();
        AtomicInteger steps = new AtomicInteger();
        Clients.run(plans, step -> {
            if (steps.incrementAndGet() == 30 && closesEarly) {
                pool.close();
            }
            switch (step) {
                case TAKE -> take(pool, handedOut);
                case TAKE_INTERRUPTED -> {
                    Thread.currentThread().interrupt();
                    take(pool, handedOut);
                    assertThat(Thread.interrupted()).as("the interrupt is kept").isTrue();
                }
                case FILL -> pool.fill();
                case FAIL_STARTS -> runtime.failNextStarts(2);
                case KILL_MACHINE -> runtime.killMachine(steps.get());
            }
            assertThat(pool.statistics("").depth()).isLessThanOrEqualTo(ceiling);
        });
        runtime.awaitAtMost(closesEarly ? 0 : floor);
        pool.close();
        runtime.awaitAtMost(0);
        assertThat(runtime.misuses()).isEmpty();
    }

    @Property(seed = "1", tries = 10, shrinking = ShrinkingMode.OFF)
    void sandboxesThatDiedWhileWaitingAreNeverHandedOut(
            @ForAll @IntRange(min = 1, max = 4) int size,
            @ForAll @Size(max = 6) List<@IntRange(max = 3) Integer> deaths)
            throws InterruptedException {
        FakeRuntime runtime = new FakeRuntime();
        try (WarmPool pool =
                new WarmPool(size, size, Duration.ofSeconds(1), () -> StartedMachine.fresh(runtime, CONFIG))) {
            pool.fill();
            while (pool.statistics("").depth() < size) {
                Thread.onSpinWait();
            }
            deaths.forEach(runtime::killMachine);
            for (int taken = 0; taken < size; taken++) {
                StartedMachine started = pool.take();
                assertThat(started.machine().agent().call(Agent.request("ping")).integer("exit_code"))
                        .contains(0L);
                started.discard();
            }
        }
        runtime.awaitAtMost(0);
    }

    private static void take(WarmPool pool, Set<String> handedOut) {
        try {
            StartedMachine started = pool.take();
            assertThat(handedOut.add(started.disk().name())).as("it is new").isTrue();
            started.discard();
        } catch (SandboxException e) {
            assertThat(e.code()).isIn(ErrorCode.NOT_READY, ErrorCode.SANDBOX_LOST);
        }
    }
}
