package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.SANDBOX_LOST;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.schema.TextDecoder;
import java.time.Duration;
import java.util.Optional;

/** Holds a sandbox for as long as something runs in its background, so that it is not idle. */
final class ProcessWatch {
    private static final Duration FOR_EVER = Duration.ofDays(36_500);

    private ProcessWatch() {}

    /** The caller holds the record. */
    static void ensure(Registry registry, SandboxRecord record) {
        boolean isNew = registry.locked(() -> {
            record.watchAgain = true;
            if (record.watched) {
                return false;
            }
            record.watched = true;
            registry.hold(record);
            return true;
        });
        if (isNew) {
            Thread.startVirtualThread(() -> watch(registry, record));
        }
    }

    private static void watch(Registry registry, SandboxRecord record) {
        boolean cutOff = false;
        while (goesOn(registry, record, cutOff)) {
            // Taken under the lock, so that a snapshot's new connection is waited for.
            Optional<Instance.Running> running = record.instance.runningWhenSettled();
            try {
                cutOff = false;
                if (running.isPresent()) {
                    TextDecoder stdout = new TextDecoder();
                    TextDecoder stderr = new TextDecoder();
                    running.get().agent().call(Agent.request("await_processes"), FOR_EVER, null, frame -> {
                        boolean isError = frame.type() == Frame.Type.ERROR_DATA;
                        record.events.output(
                                isError ? "stderr" : "stdout", (isError ? stderr : stdout).decode(frame.payload()));
                    });
                }
            } catch (SandboxException e) {
                cutOff = e.code() == SANDBOX_LOST
                        && !running.orElseThrow().agent().isAlive();
            } catch (InterruptedException nobodyDoes) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private static boolean goesOn(Registry registry, SandboxRecord record, boolean cutOff) {
        return registry.locked(() -> {
            record.watched = record.watchAgain || cutOff;
            record.watchAgain = false;
            if (!record.watched) {
                registry.release(record);
            }
            return record.watched;
        });
    }
}
