package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.SANDBOX_LOST;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.schema.TextDecoder;
import java.time.Duration;

/** Holds a sandbox for as long as something runs in its background, so that it is not idle. */
final class ProcessWatch {
    private static final Duration FOR_EVER = Duration.ofDays(36_500);

    private ProcessWatch() {}

    /** The caller holds the sandbox. An ephemeral one ends with its call, whatever runs in it. */
    static void ensure(SandboxController sandbox) {
        if (!sandbox.spec().ephemeral() && sandbox.activity.beginWatch()) {
            Thread.startVirtualThread(() -> {
                boolean wasCutOff = false;
                while (sandbox.activity.continueWatch(wasCutOff)) {
                    wasCutOff = !awaitProcesses(sandbox);
                }
            });
        }
    }

    /** Logs their output meanwhile. Returns false if the connection ended first, as it does at a snapshot. */
    private static boolean awaitProcesses(SandboxController sandbox) {
        RunningMachine running = sandbox.machine.runningWhenSettled().orElse(null);
        if (running == null) {
            return true;
        }
        TextDecoder stdout = new TextDecoder();
        TextDecoder stderr = new TextDecoder();
        try {
            running.agent().call(Agent.request("await_processes"), FOR_EVER, null, frame -> {
                boolean isError = frame.type() == Frame.Type.ERROR_DATA;
                sandbox.events()
                        .output(isError ? "stderr" : "stdout", (isError ? stderr : stdout).decode(frame.payload()));
            });
        } catch (SandboxException e) {
            return e.code() != SANDBOX_LOST || running.agent().isAlive();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return true;
    }
}
