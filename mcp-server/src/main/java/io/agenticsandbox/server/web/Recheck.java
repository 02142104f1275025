package io.agenticsandbox.server.web;

import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Rechecks that a stream's token is still valid, at most once a second. */
public final class Recheck implements BooleanSupplier {
    private static final long INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final BooleanSupplier check;
    private volatile long checkedAt = System.nanoTime();
    private volatile boolean holds = true;

    public Recheck(BooleanSupplier check) {
        this.check = check;
    }

    @Override
    public boolean getAsBoolean() {
        if (holds && System.nanoTime() - checkedAt > INTERVAL_NANOS) {
            checkedAt = System.nanoTime();
            holds = check.getAsBoolean();
        }
        return holds;
    }
}
