package io.agenticsandbox.internal.lifecycle;

import static io.agenticsandbox.ErrorCode.CONFLICT;
import static io.agenticsandbox.ErrorCode.NOT_FOUND;
import static io.agenticsandbox.schema.InvalidValueException.quote;

import io.agenticsandbox.Checkpoint;
import io.agenticsandbox.SandboxException;
import io.agenticsandbox.internal.lifecycle.admission.Checks;
import io.agenticsandbox.internal.storage.state.SavedState;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The saved states that one sandbox holds: its checkpoints, and the one that its last throwaway copy started from. */
final class States {
    static final String BEFORE_ADOPT = "before-adopt";

    /** A process that a call left behind can change files unnoticed, so a state is not used again for long. */
    private static final Duration RECENT = Duration.ofSeconds(5);

    private record Kept(Checkpoint checkpoint, SavedState saved) {}

    private final Map<String, Kept> checkpoints = new LinkedHashMap<>();
    private @Nullable SavedState recent;
    private long recentAt;
    private boolean closed;

    synchronized List<Checkpoint> list() {
        return checkpoints.values().stream().map(Kept::checkpoint).toList();
    }

    /** For storing. */
    synchronized List<JsonObject> asJson() {
        return checkpoints.values().stream()
                .map(kept -> kept.saved()
                        .asJson()
                        .put("name", kept.checkpoint().name())
                        .put("created_at", kept.checkpoint().createdAt().toString()))
                .toList();
    }

    /** One that an earlier server saved. */
    synchronized void inherit(Checkpoint checkpoint, SavedState saved) {
        checkpoints.put(checkpoint.name(), new Kept(checkpoint, saved));
    }

    /** The one that adopting saves by itself must not be refused for a quota. */
    synchronized long counted() {
        return checkpoints.keySet().stream()
                .filter(name -> !name.equals(BEFORE_ADOPT))
                .count();
    }

    synchronized String freeName(Optional<String> wanted) {
        if (wanted.filter(checkpoints::containsKey).isPresent()) {
            throw new SandboxException(
                    CONFLICT,
                    "A checkpoint named " + wanted.get() + " exists. Delete it first, or choose another name.");
        }
        return wanted.map(name -> Checks.name("checkpoint", name))
                .orElseGet(() -> Stream.iterate(1, number -> number + 1)
                        .map(String::valueOf)
                        .filter(name -> !checkpoints.containsKey(name))
                        .findFirst()
                        .orElseThrow());
    }

    /** Replaces one of that name. */
    synchronized Checkpoint put(String name, SavedState saved) {
        Checkpoint checkpoint = new Checkpoint(name, Instant.now());
        Optional.ofNullable(checkpoints.remove(name))
                .ifPresent(old -> old.saved().release());
        if (!closed) {
            checkpoints.put(name, new Kept(checkpoint, saved.share()));
        }
        return checkpoint;
    }

    /** The caller releases it. */
    synchronized SavedState share(String name) {
        return existing(name).saved().share();
    }

    synchronized void delete(String name) {
        existing(name).saved().release();
        checkpoints.remove(name);
    }

    synchronized Optional<SavedState> shareRecent() {
        return Optional.ofNullable(recent)
                .filter(saved -> System.nanoTime() - recentAt < RECENT.toNanos())
                .map(SavedState::share);
    }

    synchronized void remember(SavedState saved) {
        forgetRecent();
        recent = closed ? null : saved.share();
        recentAt = System.nanoTime();
    }

    synchronized void forgetRecent() {
        if (recent != null) {
            recent.release();
            recent = null;
        }
    }

    synchronized void close() {
        closed = true;
        forgetRecent();
        checkpoints.values().forEach(kept -> kept.saved().release());
        checkpoints.clear();
    }

    private Kept existing(String name) {
        Kept kept = checkpoints.get(name);
        if (kept == null) {
            throw new SandboxException(
                    NOT_FOUND,
                    "The sandbox has no checkpoint " + quote(name) + ". It has " + checkpoints.keySet() + ".");
        }
        return kept;
    }
}
