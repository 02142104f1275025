package io.agenticsandbox.internal.build;

import static io.agenticsandbox.ErrorCode.INVALID_ARGUMENT;
import static io.agenticsandbox.ErrorCode.NOT_READY;

import io.agenticsandbox.Event;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.internal.events.EventDetails;
import io.agenticsandbox.internal.events.RollingLog;
import io.agenticsandbox.internal.image.StillBuilding;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/** One build of an image, with its log. */
final class Build {
    private static final int MAX_LINE_LENGTH = 2000;

    final RollingLog log;
    final CompletableFuture<Optional<String>> failure = new CompletableFuture<>();
    private final Function<EventDetails, Event> entries;
    private volatile String lastLine = "waiting for another build";

    Build(Path logFile, Function<EventDetails, Event> entries) {
        new RollingLog(logFile).delete();
        this.log = new RollingLog(logFile);
        this.entries = entries;
    }

    void say(String line) {
        lastLine = Clip.of(line).within(MAX_LINE_LENGTH);
        log.add(entries.apply(new EventDetails.Output("stdout", lastLine + "\n")));
    }

    void end(Optional<String> reason) {
        reason.ifPresent(this::say);
        failure.complete(reason);
        log.finish();
    }

    /** Returns when the image is there. */
    void await(Duration patience) throws InterruptedException {
        try {
            failure.get(patience.toMillis(), TimeUnit.MILLISECONDS).ifPresent(reason -> {
                throw new SandboxException(INVALID_ARGUMENT, "The image could not be built. " + reason);
            });
        } catch (TimeoutException | ExecutionException e) {
            throw new SandboxException(
                    NOT_READY,
                    "The image is being built, which happens once. Call again in a minute. Progress: "
                            + Clip.of(lastLine).within(300),
                    new StillBuilding());
        }
    }
}
