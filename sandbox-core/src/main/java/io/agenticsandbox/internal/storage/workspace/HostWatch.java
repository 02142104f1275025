package io.agenticsandbox.internal.storage.workspace;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.os.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Scans for the user's edits to the project before a call, or concurrently if the project is too large. */
final class HostWatch {
    /** After a slow scan, the next one starts only once this multiple of its duration has passed. */
    private static final int SCAN_SHARE = 20;

    private static final Duration UNNOTICEABLE = Duration.ofMillis(20);
    private static final int MAX_FILES_BEFORE_CALL = 5000;

    private static final Duration MIN_PAUSE_IF_LARGE = Duration.ofSeconds(30);

    private record Scan(Baseline baseline, List<Difference> changes) {}

    private final Project project;
    private final Supplier<Baseline> baseline;
    private final AtomicBoolean isScanning = new AtomicBoolean();
    private final AtomicReference<@Nullable Scan> unread = new AtomicReference<>();
    private volatile long nextScan = System.nanoTime();
    private volatile Set<Difference> announced = Set.of();

    HostWatch(Project project, Supplier<Baseline> baseline) {
        this.project = project;
        this.baseline = baseline;
    }

    /** Reports each edit once. */
    Optional<String> news() {
        Baseline current = baseline.get();
        boolean isLarge = current.files().size() > MAX_FILES_BEFORE_CALL;
        if (System.nanoTime() - nextScan >= (isLarge ? MIN_PAUSE_IF_LARGE.toNanos() : 0)
                && isScanning.compareAndSet(false, true)) {
            if (isLarge) {
                Threads.platform("project-scan").newThread(() -> scan(current)).start();
            } else {
                scan(current);
            }
        }
        Scan scan = unread.getAndSet(null);
        if (scan == null || !scan.baseline().equals(current)) {
            return Optional.empty();
        }
        boolean isNew = !announced.containsAll(scan.changes());
        announced = new HashSet<>(scan.changes());
        return isNew
                ? Optional.of("The user has changed "
                        + Checkout.some(
                                scan.changes().stream().map(Difference::path).toList())
                        + " since the copy. Call changes with action pull.")
                : Optional.empty();
    }

    private void scan(Baseline current) {
        long start = System.nanoTime();
        try {
            unread.set(new Scan(
                    current,
                    List.copyOf(new Comparison(project, current.files(), current::hasFileOrFolder)
                            .hostChanges()
                            .values())));
        } catch (IOException | SandboxException busy) {
            unread.set(null);
        } finally {
            long took = System.nanoTime() - start;
            nextScan = took < UNNOTICEABLE.toNanos() ? start : start + SCAN_SHARE * took;
            isScanning.set(false);
        }
    }
}
