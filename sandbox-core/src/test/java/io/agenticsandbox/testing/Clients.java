package io.agenticsandbox.testing;

import io.agenticsandbox.internal.os.Threads;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Runs a model's clients side by side. */
public final class Clients {
    /** What a client does for one step of its plan. */
    public interface Behaviour<T> {
        void carryOut(T step) throws Exception;
    }

    private Clients() {}

    /** Fails if one fails or hangs. */
    public static <T> void run(List<List<T>> plans, Behaviour<T> behaviour) throws Exception {
        List<CompletableFuture<Boolean>> clients = plans.stream()
                .map(plan -> Threads.inBackground(() -> {
                    for (T step : plan) {
                        behaviour.carryOut(step);
                    }
                    return true;
                }))
                .toList();
        CompletableFuture.allOf(clients.toArray(CompletableFuture<?>[]::new)).get(2, TimeUnit.MINUTES);
    }
}
