package io.agenticsandbox.internal.gateway;

import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.gateway.bridge.Bridge;
import io.agenticsandbox.internal.gateway.bridge.BridgeClient;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.internal.policy.Rights;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The gateway's state for one sandbox: rights, bandwidth share, and refusals not yet reported to the model. */
public final class GatewayAccount implements BridgeClient {
    private static final int MAX_NOTICES = 4;
    private static final int MAX_TEXT_LENGTH = 450;

    /** Keeps one sandbox from pushing other sandboxes' entries out of the log. */
    private static final int MAX_LINES_PER_SECOND = 100;

    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

    private final String sandboxId;
    private final String familyId;
    private final Rights rights;
    private final Map<Integer, Bridge> bridges;
    private final Consumer<EventDetails.GatewayDecision> log;
    private final long bytesASecond;
    private final Set<String> notices = new LinkedHashSet<>();
    private long freeAt = System.nanoTime();
    private long secondBegan = System.nanoTime();
    private int lines;
    private final AtomicLong bytesSent = new AtomicLong();

    /** Whether the sandbox's machine was given the gateway's certificate authority. */
    volatile boolean trustsAuthority;

    /** The owner of the tenant secrets that the machine was given, or null if it got none. */
    volatile @Nullable Owner secretsOwner;

    GatewayAccount(
            String sandboxId,
            String familyId,
            Rights rights,
            Map<Integer, Bridge> bridges,
            Consumer<EventDetails.GatewayDecision> log,
            long bytesASecond) {
        this.bridges = bridges;
        this.sandboxId = sandboxId;
        this.familyId = familyId;
        this.rights = rights;
        this.log = log;
        this.bytesASecond = bytesASecond;
    }

    @Override
    public String sandboxId() {
        return sandboxId;
    }

    @Override
    public String familyId() {
        return familyId;
    }

    @Override
    public void allowed(String kind, String target) {
        record(true, kind, target);
    }

    @Override
    public void refused(String kind, String target, String notice) {
        tell(notice);
        record(false, kind, target);
    }

    public synchronized List<String> takeNotices() {
        List<String> taken = List.copyOf(notices);
        notices.clear();
        return taken;
    }

    /** The bytes that the sandbox has sent to the gateway since the last call. */
    public long takeBytesSent() {
        return bytesSent.getAndSet(0);
    }

    void countSent(int bytes) {
        bytesSent.addAndGet(bytes);
    }

    Rights rights() {
        return rights;
    }

    /** Returns the bridges of the sandbox's integrations, by port. */
    Map<Integer, Bridge> bridges() {
        return bridges;
    }

    /** Adds a notice to the sandbox's next result. */
    public synchronized void tell(String notice) {
        if (notices.size() < MAX_NOTICES) {
            notices.add(Clip.of(notice).within(MAX_TEXT_LENGTH));
        }
    }

    /**
     * Waits until the bandwidth limit allows this many bytes. A burst of a tenth of a second's worth passes at once.
     */
    void spend(int bytes) throws InterruptedException {
        long wait;
        synchronized (this) {
            long now = System.nanoTime();
            freeAt = Math.max(freeAt, now - SECOND / 10) + bytes * SECOND / bytesASecond;
            wait = freeAt - now;
        }
        if (wait > 0) {
            Thread.sleep(Duration.ofNanos(wait));
        }
    }

    private void record(boolean allowed, String kind, String target) {
        int skipped = 0;
        synchronized (this) {
            if (System.nanoTime() - secondBegan > SECOND) {
                skipped = Math.max(0, lines - MAX_LINES_PER_SECOND);
                secondBegan = System.nanoTime();
                lines = 0;
            }
            if (++lines > MAX_LINES_PER_SECOND) {
                return;
            }
        }
        log.accept(new EventDetails.GatewayDecision(
                kind, Clip.of(target).within(MAX_TEXT_LENGTH), allowed, skipped, null));
    }
}
