package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.INTERNAL;
import static io.agenticsandbox.ErrorCode.UNSUPPORTED;

import io.agenticsandbox.Event;
import io.agenticsandbox.Feed;
import io.agenticsandbox.RunResult;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.events.RollingLog;
import io.agenticsandbox.internal.policy.Owner;
import io.agenticsandbox.schema.JsonObject;
import java.io.EOFException;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Tells the journal what happens in one sandbox, and keeps its log. */
final class SandboxEvents {
    static final String FOLDER = "logs";
    private static final int MAX_INPUT_LENGTH = 2000;

    /** Something done for a caller. */
    interface Call<T> {
        T run() throws InterruptedException;
    }

    private final SandboxService service;
    private final Owner owner;
    private final String id;
    private final boolean isLogged;
    private final boolean isDurable;
    private @Nullable RollingLog rollingLog;

    SandboxEvents(SandboxService service, Owner owner, String id, boolean isLogged, boolean isDurable) {
        this.service = service;
        this.owner = owner;
        this.id = id;
        this.isLogged = isLogged;
        this.isDurable = isDurable;
    }

    boolean isLogged() {
        return isLogged;
    }

    void event(String type, JsonObject details) {
        Event event = service.eventBus.publish(owner, id, type, details);
        rollingLog().ifPresent(log -> log.add(event));
    }

    /** The gateway's. Only a refusal is worth a client's attention. */
    void decision(JsonObject details) {
        if (details.text("decision").equals("refused")) {
            event("gateway", details);
        } else {
            service.eventBus.audit(owner, service.eventBus.entry(owner, id, "gateway", details));
        }
    }

    /** Records who did what, and how it ended. */
    <T> T call(Caller caller, String operation, String input, Call<T> call) throws InterruptedException {
        JsonObject details = new JsonObject()
                .put("operation", operation)
                .put("input", shortened(input))
                .put("caller", caller.label());
        long start = System.nanoTime();
        if (isLogged) {
            log("call.started", new JsonObject().putAll(details));
        }
        try {
            T result = call.run();
            details.put("outcome", "ok");
            if (result instanceof RunResult run) {
                describe(run, details, !operation.startsWith("process"));
            }
            return result;
        } catch (InterruptedException | RuntimeException e) {
            details.put("outcome", outcomeOf(e));
            throw e;
        } finally {
            event("call", details.put("duration_ms", (System.nanoTime() - start) / 1e6));
        }
    }

    void output(String stream, String text) {
        if (isLogged && !text.isEmpty()) {
            log("output", new JsonObject().put("stream", stream).put("text", text));
        }
    }

    Feed read(Instant since, boolean follow) {
        return rollingLog()
                .orElseThrow(
                        () -> new SandboxException(UNSUPPORTED, "This sandbox keeps no log. Those under `serve` do."))
                .read(since, follow);
    }

    /** Ends its followers' feeds. */
    void close(boolean keepsLog) {
        rollingLog().ifPresent(keepsLog ? RollingLog::finish : RollingLog::delete);
    }

    /** A background process's output reaches the log as it is written, and not again when it is read. */
    private void describe(RunResult run, JsonObject details, boolean withOutput) {
        details.put(
                        "outcome",
                        run.timedOut()
                                ? "timed_out"
                                : run.running()
                                        ? "running"
                                        : run.exception().isPresent()
                                                        || run.exitCode().orElse(0) != 0
                                                ? "failed"
                                                : "ok")
                .put("exit_code", run.exitCode().isPresent() ? run.exitCode().getAsInt() : null)
                .put("process", run.process().orElse(null));
        if (isLogged && withOutput) {
            output("stdout", run.stdout() + (run.result().isEmpty() ? "" : run.result() + "\n"));
            output(
                    "stderr",
                    run.stderr()
                            + run.exception().map(RunResult.Failure::traceback).orElse(""));
            run.pictures()
                    .forEach(picture -> log(
                            "image",
                            new JsonObject()
                                    .put("media_type", picture.mediaType())
                                    .put("data", picture.base64())));
        }
    }

    private void log(String type, JsonObject details) {
        rollingLog().ifPresent(log -> log.add(service.eventBus.entry(owner, id, type, details)));
    }

    private synchronized Optional<RollingLog> rollingLog() {
        if (isLogged && rollingLog == null) {
            rollingLog = new RollingLog((isDurable
                            ? service.settings.stateDir().resolve(FOLDER)
                            : service.provider.folder().path())
                    .resolve(id + ".log"));
        }
        return Optional.ofNullable(rollingLog);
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
    private static String shortened(String input) {
        return input.length() <= MAX_INPUT_LENGTH
                ? input
                : new Clip(
                                input.substring(0, MAX_INPUT_LENGTH),
                                input.substring(input.length() - MAX_INPUT_LENGTH),
                                input.length())
                        .within(MAX_INPUT_LENGTH);
    }
}
