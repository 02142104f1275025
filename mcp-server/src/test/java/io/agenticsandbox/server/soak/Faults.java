package io.agenticsandbox.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.server.testing.Eventually;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;

/** Injects faults at steps of the count of lifetimes, so that a slower machine meets the same ones. */
record Faults(Service service, StateDisk disk, Optional<Engine> engine, Crowd crowd, Tally tally, Random random) {
    enum Kind {
        SANDBOXES_KILLED,
        DISK_FILLED,
        ENGINE_KILLED,
        SERVER_KILLED
    }

    private static final int MAX_GAP = Integer.getInteger("soak.gap", 100);
    private static final int CALLS_ON_A_FULL_DISK = 64;

    /** Each of the kinds comes at least once. */
    void storm(int lifetimes, Set<Kind> kinds) throws Exception {
        int goal = tally.lifetimes() + lifetimes;
        int gap = Math.clamp(lifetimes / (kinds.size() + 1), 1, MAX_GAP);
        List<Kind> round = new ArrayList<>(kinds);
        crowd.playDuring(() -> {
            do {
                Collections.shuffle(round, random);
                for (Kind kind : round) {
                    crowd.await(tally.lifetimes() + gap);
                    inject(kind);
                    tally.add("fault: " + kind, 1);
                }
                System.out.println(tally);
            } while (tally.lifetimes() + gap * round.size() < goal);
            crowd.await(goal);
        });
    }

    private void inject(Kind kind) throws Exception {
        switch (kind) {
            case SANDBOXES_KILLED ->
                Eventually.holds(() -> {
                    int killed = service.killSandboxes(random);
                    assertThat(killed).isPositive();
                    tally.add("sandbox processes killed", killed);
                });
            case DISK_FILLED -> fillDisk();
            case ENGINE_KILLED -> engine.orElseThrow().killAndRestart();
            case SERVER_KILLED -> service.killAndRestart();
        }
    }

    private void fillDisk() throws Exception {
        int calls = tally.count("calls");
        int refusals = tally.refusals();
        try {
            Eventually.holds(Calls.HANG, () -> {
                // Sandboxes that end give space back.
                disk.fill();
                assertThat(tally.count("calls")).isGreaterThan(calls + CALLS_ON_A_FULL_DISK);
                assertThat(tally.refusals()).isGreaterThan(refusals);
            });
        } finally {
            disk.free();
        }
    }
}
