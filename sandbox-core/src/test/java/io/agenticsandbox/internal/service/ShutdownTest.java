package io.agenticsandbox.internal.service;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.Settings;
import io.agenticsandbox.internal.os.Removals;
import io.agenticsandbox.testing.FakeMachineProvider;
import io.agenticsandbox.testing.FakeRuntime;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class ShutdownTest {
    @Test
    void aServerEndsOnlyAfterItsRemovals(@TempDir Path state) throws Exception {
        Settings settings = Settings.defaults().withStateDir(state).withCacheDir(state.resolve("cache"));
        SandboxService service = new SandboxService(settings, new FakeMachineProvider(settings, new FakeRuntime()));
        Semaphore slowDisk = new Semaphore(0);
        Removals.inBackground(slowDisk::acquireUninterruptibly);

        Thread closing = Thread.startVirtualThread(service::close);
        boolean endedEarly = closing.join(Duration.ofMillis(500));
        slowDisk.release();
        closing.join();

        assertThat(endedEarly).isFalse();
    }
}
