package io.agenticsandbox.internal.lifecycle.model;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FairShareTest {
    @ParameterizedTest
    @CsvSource(textBlock = """
            # own slots, theirs, their load, minutes idle, has waited long, may stop
            0, 4, BACKGROUND, 0, false, true
            0, 4, IN_CALL,    0, false, false
            0, 4, IN_CALL,    0, true,  true
            1, 3, BACKGROUND, 0, false, true
            2, 2, BACKGROUND, 0, true,  false
            1, 3, IDLE,       0, false, true
            2, 2, IDLE,       4, true,  false
            3, 1, IDLE,       4, true,  false
            3, 1, IDLE,       5, false, true
            """)
    void ofFourSlotsEachOfTwoTenantsCanGetTwo(
            int own, int theirs, FairShare.Load load, int minutesIdle, boolean hasWaitedLong, boolean mayStop) {
        List<FairShare.Candidate<String>> other =
                List.of(new FairShare.Candidate<>("box", "them", load, Duration.ofMinutes(minutesIdle), false, false));
        assertThat(new FairShare(4, Map.of("us", own, "them", theirs)).victims("us", other, hasWaitedLong))
                .hasSize(mayStop ? 1 : 0);
    }

    @Test
    void aTenantStopsItsOwnIdleMachinesInOrderAndNeverItsBusyOnes() {
        List<FairShare.Candidate<String>> own = List.of(
                new FairShare.Candidate<>("leased", "us", FairShare.Load.IDLE, Duration.ofHours(9), false, true),
                new FairShare.Candidate<>("busy", "us", FairShare.Load.BACKGROUND, Duration.ofHours(9), false, false),
                new FairShare.Candidate<>("recent", "us", FairShare.Load.IDLE, Duration.ofHours(1), false, false),
                new FairShare.Candidate<>("old", "us", FairShare.Load.IDLE, Duration.ofHours(2), false, false),
                new FairShare.Candidate<>("unclaimed", "us", FairShare.Load.IDLE, Duration.ZERO, true, false));
        assertThat(new FairShare(5, Map.of("us", 5)).victims("us", own, true))
                .containsExactly("unclaimed", "old", "recent", "leased");
    }
}
