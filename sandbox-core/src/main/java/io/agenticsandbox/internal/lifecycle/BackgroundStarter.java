package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.NOT_READY;
import static io.agenticsandbox.ErrorCode.SANDBOX_LOST;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.image.StillBuilding;
import io.agenticsandbox.internal.os.Scheduler;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/** Starts machines that no caller waits for, and retries a failed start with increasing delays. */
record BackgroundStarter(Scheduler scheduler, MachineStarter starter) {
    private static final List<Duration> PAUSES =
            Stream.of(500, 1000, 2000, 4000).map(Duration::ofMillis).toList();

    /** Retries while the start is still wanted. Waiting for an image does not count as a failure. */
    void start(SandboxController sandbox, BooleanSupplier isWanted) {
        try {
            int failures = 0;
            while (!sandbox.isClosed() && isWanted.getAsBoolean() && sandbox.tryHold()) {
                try {
                    starter.open(sandbox).close();
                    return;
                } catch (SandboxException e) {
                    boolean mayPass = e.code() == NOT_READY || e.code() == INTERNAL || e.code() == SANDBOX_LOST;
                    if (!mayPass || failures == PAUSES.size()) {
                        starter.markFailed(sandbox, e);
                        return;
                    }
                    if (!(e.getCause() instanceof StillBuilding)) {
                        scheduler.sleep(PAUSES.get(failures++));
                    }
                }
            }
        } catch (InterruptedException closing) {
            // The sandbox's next call starts the machine.
        }
    }
}
