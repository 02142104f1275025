package io.agenticsandbox.internal.runtime.pool;

import static org.assertj.core.api.Assertions.assertThat;

import io.agenticsandbox.internal.runtime.Disk;
import io.agenticsandbox.internal.runtime.Machine;
import java.io.IOException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class StartedMachineTest {
    @Test
    void aDiskIsDeletedOnceItsEngineIsBack() throws InterruptedException {
        FailingDisk disk = new FailingDisk(2);

        StartedMachine.delete(disk);

        assertThat(disk.deleted.await(2, TimeUnit.MINUTES)).isTrue();
    }

    @Test
    void aCancelledCallStillDeletesItsDisk() {
        FailingDisk disk = new FailingDisk(0);

        Thread.currentThread().interrupt();
        StartedMachine.delete(disk);

        assertThat(Thread.interrupted()).isTrue();
        assertThat(disk.deleted.getCount()).isZero();
    }

    private static final class FailingDisk implements Disk {
        final CountDownLatch deleted = new CountDownLatch(1);
        private final AtomicInteger failures;

        FailingDisk(int failures) {
            this.failures = new AtomicInteger(failures);
        }

        @Override
        public String name() {
            return "disk";
        }

        @Override
        public Machine start() throws IOException {
            throw new IOException("The engine is down.");
        }

        @Override
        public void delete() throws IOException, InterruptedException {
            if (Thread.interrupted()) {
                throw new InterruptedException();
            }
            if (failures.getAndDecrement() > 0) {
                throw new IOException("The engine is down.");
            }
            deleted.countDown();
        }
    }
}
