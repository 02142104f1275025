package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.Event;
import io.agenticsandbox.Feed;
import io.agenticsandbox.ProcessInfo;
import io.agenticsandbox.RunResult;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.SandboxStream;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.events.RollingLog;
import io.agenticsandbox.internal.lifecycle.model.SandboxSpec;
import io.agenticsandbox.internal.policy.Owner;
import java.io.EOFException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/** Publishes the events of one sandbox, and keeps its log. */
public final class SandboxEvents {
    public static final String FOLDER = "logs";
    private static final int MAX_INPUT_LENGTH = 2000;
    private static final int MAX_FULL_INPUT_LENGTH = 200_000;

    /** An operation run for a caller. */
    public interface Call<T> {
        T run() throws InterruptedException;
    }

    /** A call that receives its own id, so that the output of its background process can refer to the call. */
    public interface IdentifiedCall<T> {
        T run(String callId) throws InterruptedException;
    }

    private final Environment env;
    private final Owner owner;
    private final String id;
    private final boolean isLogged;
    private final boolean isDurable;
    private final boolean isEphemeral;
    private @Nullable RollingLog rollingLog;

    SandboxEvents(Environment env, SandboxSpec spec) {
        this.env = env;
        this.owner = spec.owner();
        this.id = spec.id();
        this.isLogged = env.settings().durable() && !spec.ephemeral();
        this.isDurable = spec.durable();
        this.isEphemeral = spec.ephemeral();
    }

    boolean isLogged() {
        return isLogged;
    }

    public void event(EventDetails details) {
        Event event = env.eventBus().publish(owner, id, details);
        rollingLog().ifPresent(log -> log.add(event));
    }

    /** Publishes a refusal by the gateway. An allowed request goes only to the audit log. */
    void decision(EventDetails.GatewayDecision decision) {
        if (decision.allowed()) {
            env.eventBus().audit(owner, env.eventBus().entry(owner, id, decision));
        } else {
            event(decision);
        }
    }

    /** Records who did what, and how it ended. */
    public <T> T call(Caller caller, String operation, String input, Call<T> call) throws InterruptedException {
        return identifiedCall(caller.label(), operation, input, callId -> call.run());
    }

    /** The caller is null for operations that the server starts by itself. */
    public <T> T identifiedCall(@Nullable String caller, String operation, String input, IdentifiedCall<T> call)
            throws InterruptedException {
        String callId = "c" + Long.toHexString(ThreadLocalRandom.current().nextLong() >>> 16);
        String shortInput = shortened(input, MAX_INPUT_LENGTH);
        Instant start = env.scheduler().instant();
        boolean logsCalls = env.settings().durable();
        if (logsCalls) {
            log(new EventDetails.CallStarted(
                    callId,
                    operation,
                    shortInput,
                    input.length() > MAX_INPUT_LENGTH ? shortened(input, MAX_FULL_INPUT_LENGTH) : null,
                    caller));
        }
        String outcome = INTERNAL.label();
        Integer exitCode = null;
        String process = null;
        try {
            T result = call.run(callId);
            outcome = "ok";
            if (result instanceof SandboxStream stream && operation.equals("start")) {
                outcome = "running";
                process = stream.process().map(ProcessInfo::process).orElse(null);
            }
            if (result instanceof RunResult run) {
                outcome = outcomeOf(run);
                exitCode = run.exitCode().isPresent() ? run.exitCode().getAsInt() : null;
                process = run.process().orElse(null);
                // A background process's output reaches the log as it is written, and not again when it is read.
                if (logsCalls && !operation.startsWith("process")) {
                    logOutput(run, callId);
                }
            }
            return result;
        } catch (InterruptedException | RuntimeException e) {
            outcome = outcomeOf(e);
            throw e;
        } finally {
            double durationMs = Math.max(
                    0, Duration.between(start, env.scheduler().instant()).toNanos() / 1e6);
            EventDetails end = new EventDetails.Call(
                    operation, shortInput, caller, outcome, exitCode, process, durationMs, callId);
            event(end);
            if (logsCalls && isEphemeral) {
                log(end);
            }
        }
    }

    void output(String stream, String text, String call, String process) {
        if (!text.isEmpty()) {
            log(new EventDetails.Output(stream, text, call, process));
        }
    }

    public Feed read(Instant since, boolean follow) {
        return rollingLog()
                .orElseThrow(
                        () -> new SandboxException(UNSUPPORTED, "This sandbox keeps no log. Those under `serve` do."))
                .read(since, follow);
    }

    /** Ends the feeds that follow this sandbox's log. */
    void close(boolean keepsLog) {
        rollingLog().ifPresent(keepsLog ? RollingLog::finish : RollingLog::delete);
    }

    private void logOutput(RunResult run, String call) {
        output("stdout", run.stdout() + (run.result().isEmpty() ? "" : run.result() + "\n"), call, "");
        output(
                "stderr",
                run.stderr() + run.exception().map(RunResult.Failure::traceback).orElse(""),
                call,
                "");
        run.pictures().forEach(picture -> log(new EventDetails.Image(picture.mediaType(), picture.base64(), call)));
    }

    /** Adds to the log without publishing. */
    void log(EventDetails details) {
        if (isEphemeral) {
            env.eventBus().logEphemeral(owner, id, details);
        } else {
            rollingLog().ifPresent(log -> log.add(env.eventBus().entry(owner, id, details)));
        }
    }

    private synchronized Optional<RollingLog> rollingLog() {
        if (isLogged && rollingLog == null) {
            rollingLog = new RollingLog((isDurable
                            ? env.settings().stateDir().resolve(FOLDER)
                            : env.provider().folder().path())
                    .resolve(id + ".log"));
        }
        return Optional.ofNullable(rollingLog);
    }

    private static String outcomeOf(RunResult run) {
        if (run.timedOut()) {
            return "timed_out";
        }
        if (run.running()) {
            return "running";
        }
        return run.exception().isPresent() || run.exitCode().orElse(0) != 0 ? "failed" : "ok";
    }

    private static String outcomeOf(Exception failure) {
        if (failure instanceof SandboxException refusal) {
            // The caller's own stream ended in the middle of a transfer.
            return refusal.getCause() instanceof EOFException
                    ? "cancelled"
                    : refusal.code().label();
        }
        return failure instanceof InterruptedException ? "cancelled" : INTERNAL.label();
    }

    /** Code can be megabytes long, and measuring it all would slow the call. */
    private static String shortened(String input, int length) {
        return input.length() <= length
                ? input
                : new Clip(input.substring(0, length), input.substring(input.length() - length), input.length())
                        .within(length);
    }
}
