package io.agenticsandbox.internal.lifecycle.admission;

import static io.agenticsandbox.ErrorCode.QUOTA_EXCEEDED;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Tenant;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Holds each tenant to its token's rate, as a bucket that holds one second's requests. */
public final class RequestRates {
    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

    private final LongSupplier clock;
    /** When each tenant's earlier requests are paid for. */
    private final Map<String, Long> paidUntil = new HashMap<>();

    public RequestRates(LongSupplier clock) {
        this.clock = clock;
    }

    public void count(Tenant tenant) {
        tenant.requestsASecond().ifPresent(rate -> {
            if (!admits(tenant.name(), SECOND / rate)) {
                throw new SandboxException(
                        QUOTA_EXCEEDED, "This token may make " + rate + " requests a second. Wait a second.");
            }
        });
    }

    private synchronized boolean admits(String tenant, long cost) {
        long now = clock.getAsLong();
        long debt = Math.max(0, paidUntil.getOrDefault(tenant, now) - now) + cost;
        if (debt <= SECOND) {
            paidUntil.put(tenant, now + debt);
        }
        return debt <= SECOND;
    }
}
