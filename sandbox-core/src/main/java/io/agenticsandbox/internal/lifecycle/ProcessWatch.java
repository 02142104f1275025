package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.SANDBOX_LOST;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.channel.Frame;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.schema.TextDecoder;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Logs the output of background processes, and holds their sandbox while they run, so that it is not idle. */
final class ProcessWatch {
    private static final Duration FOR_EVER = Duration.ofDays(36_500);
    /** The first line of each frame. A Pod that an older server started sends none. */
    private static final Pattern HEADER = Pattern.compile(
            "\\{\"process\": ?\"(\\w{1,20})\", ?\"call\": ?\"(\\w{0,20})\"(?:, ?\"exit_code\": ?(-?\\d{1,5}))?}\\n");

    private static final int MAX_HEADER_BYTES = 120;
    private static final int MAX_DECODERS = 256;

    private final SandboxController sandbox;
    /** One decoder for each stream and process, because a character may be split between frames. */
    private final Map<String, TextDecoder> decoders = new HashMap<>();

    private ProcessWatch(SandboxController sandbox) {
        this.sandbox = sandbox;
    }

    /**
     * Starts a watch if none is running. The caller holds the sandbox. An ephemeral sandbox gets no watch, because it
     * ends with its call even if processes are running.
     */
    static void ensure(SandboxController sandbox) {
        if (!sandbox.spec().ephemeral() && sandbox.activity.beginWatch()) {
            Thread.startVirtualThread(() -> {
                boolean wasCutOff = false;
                while (sandbox.activity.continueWatch(wasCutOff)) {
                    wasCutOff = sandbox.machine
                            .runningWhenSettled()
                            .filter(running -> !new ProcessWatch(sandbox).await(running, false))
                            .isPresent();
                }
            });
        }
    }

    /** Takes no hold, so a sandbox in which only its start command runs can be stopped when idle. */
    static void followStartCommand(SandboxController sandbox, RunningMachine running) {
        Thread.startVirtualThread(() -> {
            boolean goesOn = true;
            while (goesOn) {
                goesOn = !new ProcessWatch(sandbox).await(running, true)
                        && sandbox.machine
                                .runningWhenSettled()
                                .filter(running::equals)
                                .isPresent();
            }
        });
    }

    /** Returns false if the connection ended first, as it does at a snapshot. */
    private boolean await(RunningMachine running, boolean isStartCommand) {
        try {
            running.agent()
                    .call(
                            Agent.request("await_processes").putIfSet("start_command", isStartCommand),
                            FOR_EVER,
                            null,
                            this::log);
            sandbox.buckets.writeBack(running.agent(), sandbox.account()::tell);
        } catch (SandboxException e) {
            return e.code() != SANDBOX_LOST || running.agent().isAlive();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return true;
    }

    private void log(Frame frame) {
        byte[] bytes = frame.payload();
        Matcher header = HEADER.matcher(new String(bytes, 0, Math.min(bytes.length, MAX_HEADER_BYTES), ISO_8859_1));
        boolean hasHeader = header.lookingAt();
        String process = hasHeader ? header.group(1) : "";
        String call = hasHeader ? header.group(2) : "";
        if (hasHeader && header.group(3) != null) {
            sandbox.events().log(new EventDetails.ProcessEnded(process, call, Integer.parseInt(header.group(3))));
            return;
        }
        if (decoders.size() > MAX_DECODERS) {
            decoders.clear();
        }
        String stream = frame.type() == Frame.Type.ERROR_DATA ? "stderr" : "stdout";
        TextDecoder decoder = decoders.computeIfAbsent(stream + process, key -> new TextDecoder());
        sandbox.events()
                .output(
                        stream,
                        decoder.decode(Arrays.copyOfRange(bytes, hasHeader ? header.end() : 0, bytes.length)),
                        call,
                        process);
    }
}
