package io.agenticsandbox.internal.lifecycle.admission;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.Tenant;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RequestRatesTest {
    @Test
    void aSecondsWorthPassesAtOnceAndThenOnlyTheRate() {
        AtomicLong now = new AtomicLong(-5);
        RequestRates rates = new RequestRates(now::get);
        Tenant tenant = Tenant.named("a").withRequestsASecond(4L);
        IntStream.range(0, 4).forEach(count -> rates.count(tenant));
        assertThatThrownBy(() -> rates.count(tenant)).hasMessageContaining("4 requests a second");
        rates.count(Tenant.named("b").withRequestsASecond(1L));
        now.addAndGet(250_000_000);
        rates.count(tenant);
        assertThatThrownBy(() -> rates.count(tenant)).isInstanceOf(SandboxException.class);
    }
}
