package io.agenticsandbox.server.web;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class RequestBodyTest {
    private static final int CHUNK = RequestBody.CHUNK_BYTES;
    private static final int CAPACITY = 4 * CHUNK;

    @ParameterizedTest
    @ValueSource(ints = {0, 1, CHUNK - 1, CHUNK, CHUNK + 1, CAPACITY})
    void aBodyIsReadWholeAndItsRoomIsReleased(int size) throws IOException {
        BodyBudget budget = new BodyBudget(CAPACITY, Duration.ZERO);
        byte[] bytes = new byte[size];
        new Random(size).nextBytes(bytes);
        for (long declared : List.of(-1L, (long) size)) {
            try (RequestBody body = budget.newBody()) {
                assertThat(body.read(new ByteArrayInputStream(bytes), declared, CAPACITY))
                        .isEqualTo(RequestBody.Outcome.WHOLE);
                assertThat(body.open().readAllBytes()).isEqualTo(bytes);
            }
        }
        assertThat(budget.reserve(CAPACITY, false)).isTrue();
        assertThat(budget.reserve(1, false)).isFalse();
    }

    @Test
    void onlySmallBodiesPassAFullBudget() throws IOException {
        BodyBudget budget = new BodyBudget(CAPACITY, Duration.ZERO);

        assertThat(read(budget, CAPACITY)).isEqualTo(RequestBody.Outcome.WHOLE);
        assertThat(read(budget, CHUNK)).isEqualTo(RequestBody.Outcome.NO_ROOM);
        assertThat(read(budget, CHUNK - 1)).isEqualTo(RequestBody.Outcome.WHOLE);
    }

    @Test
    void aBodyOverItsLimitOrOverTheBudgetIsTooLarge() throws IOException {
        assertThat(read(new BodyBudget(CAPACITY, Duration.ZERO), CAPACITY + 1))
                .isEqualTo(RequestBody.Outcome.TOO_LARGE);
        assertThat(BodyBudget.ofHeap().newBody().read(new ByteArrayInputStream(new byte[11]), -1, 10))
                .isEqualTo(RequestBody.Outcome.TOO_LARGE);
    }

    @Test
    void ofTwoBodiesThatWouldWaitForEachOtherOneIsRefusedAndTheOtherGoesOn() throws Exception {
        BodyBudget budget = new BodyBudget(2, Duration.ofHours(1));
        assertThat(budget.reserve(2, false)).isTrue();
        List<FutureTask<Boolean>> holders = Stream.generate(() -> new FutureTask<>(() -> {
                    boolean grew = budget.reserve(1, true);
                    budget.release(grew ? 2 : 1);
                    return grew;
                }))
                .limit(2)
                .toList();

        holders.forEach(Thread::startVirtualThread);

        assertThat(List.of(holders.get(0).get(), holders.get(1).get())).containsExactlyInAnyOrder(true, false);
    }

    private static RequestBody.Outcome read(BodyBudget budget, int size) throws IOException {
        return budget.newBody().read(new ByteArrayInputStream(new byte[size]), -1, Integer.MAX_VALUE);
    }
}
