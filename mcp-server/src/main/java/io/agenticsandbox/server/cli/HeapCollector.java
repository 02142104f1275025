package io.agenticsandbox.server.cli;

import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * Runs a full garbage collection once the heap's use has doubled. JDK 25's serial collector runs none until the heap has its
 * maximum size, so a busy server with 25 MB of live objects would grow to a quarter of the host's memory.
 */
final class HeapCollector {
    private static final Duration INTERVAL = Duration.ofSeconds(2);
    private static final long MIN_GROWTH_BYTES = 64 << 20;

    private final LongSupplier usedBytes;
    private final Runnable collect;
    private long liveBytes;

    HeapCollector(LongSupplier usedBytes, Runnable collect) {
        this.usedBytes = usedBytes;
        this.collect = collect;
    }

    static void start() {
        Runtime jvm = Runtime.getRuntime();
        HeapCollector collector = new HeapCollector(() -> jvm.totalMemory() - jvm.freeMemory(), System::gc);
        Thread.startVirtualThread(() -> {
            try {
                while (true) {
                    Thread.sleep(INTERVAL);
                    collector.check();
                }
            } catch (InterruptedException exiting) {
                // The process is ending.
            }
        });
    }

    void check() {
        if (usedBytes.getAsLong() > 2 * liveBytes + MIN_GROWTH_BYTES) {
            collect.run();
            liveBytes = usedBytes.getAsLong();
        }
    }
}
