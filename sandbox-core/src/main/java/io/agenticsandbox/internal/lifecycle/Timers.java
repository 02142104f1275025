package io.agenticsandbox.internal.lifecycle;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import com.github.benmanes.caffeine.cache.RemovalCause;
import com.github.benmanes.caffeine.cache.Scheduler;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One timer for each sandbox, on Caffeine's timer wheel. The registry's lock guards it. */
final class Timers {
    private final Consumer<SandboxRecord> onExpiry;

    // Made at the first need: by default nothing expires under stdio, whose start should not load Caffeine.
    private @Nullable Cache<SandboxRecord, Duration> timers;

    Timers(Consumer<SandboxRecord> onExpiry) {
        this.onExpiry = onExpiry;
    }

    void arm(SandboxRecord record, Duration time) {
        if (timers == null) {
            timers = Caffeine.newBuilder()
                    .expireAfter(Expiry.writing((SandboxRecord key, Duration left) -> left))
                    .scheduler(Scheduler.systemScheduler())
                    .executor(Thread::startVirtualThread)
                    .removalListener((@Nullable SandboxRecord key, @Nullable Duration left, RemovalCause cause) -> {
                        if (key != null && cause == RemovalCause.EXPIRED) {
                            onExpiry.accept(key);
                        }
                    })
                    .build();
        }
        timers.put(record, time.isNegative() ? Duration.ZERO : time);
    }

    void cancel(SandboxRecord record) {
        if (timers != null) {
            timers.invalidate(record);
        }
    }
}
