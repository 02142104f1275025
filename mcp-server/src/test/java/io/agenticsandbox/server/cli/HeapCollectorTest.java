package io.agenticsandbox.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class HeapCollectorTest {
    private final List<Long> collectedAtMiB = new ArrayList<>();
    private long liveMiB;
    private long garbageMiB;
    private final HeapCollector collector = new HeapCollector(() -> (liveMiB + garbageMiB) << 20, () -> {
        collectedAtMiB.add(liveMiB + garbageMiB);
        garbageMiB = 0;
    });

    @Test
    void garbageIsCollectedAtABoundThatFollowsTheLiveSize() {
        liveMiB = 20;
        for (int step = 0; step < 25; step++) {
            garbageMiB += 10;
            collector.check();
        }
        assertThat(collectedAtMiB).containsExactly(70L, 110L, 110L);
    }

    @Test
    void aLargeLiveHeapIsNotCollectedAgainAndAgain() {
        liveMiB = 1000;
        for (int step = 0; step < 25; step++) {
            garbageMiB += 10;
            collector.check();
        }
        assertThat(collectedAtMiB).containsExactly(1010L);
    }
}
