package io.agenticsandbox.internal.agent;

import static io.agenticsandbox.ErrorCode.TOO_LARGE;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** Moves only what has changed in /workspace and HOME since a layer was copied. See the agent's file_changes.py. */
public final class FileChanges {
    private static final Duration MAX_TIME = Duration.ofMinutes(10);
    private static final long MAX_INDEX_BYTES = 256 << 20;

    /** What a layer holds. */
    public record Summary(long sizeBytes, boolean hasHardLinks) {
        public static Summary of(JsonObject json) {
            return new Summary(json.integer("size").orElse(0L), json.flag("has_hard_links"));
        }
    }

    private FileChanges() {}

    /** Has the agent index its files as this layer. Empty if there are too few, or it could miss a change. */
    public static Optional<Summary> index(Agent agent, String layer) throws InterruptedException {
        return Optional.of(agent.call(request("index_files").put("layer", layer), MAX_TIME, null, Agent.Receiver.NONE))
                .filter(answer -> answer.flag("indexed"))
                .map(Summary::of);
    }

    /** Stores the index, for machines that mount these very files. Returns false if there is none. */
    public static boolean storeIndex(Agent agent, String layer, Path file) throws IOException, InterruptedException {
        return store(agent, request("index_files").put("layer", layer).put("send", true), file, MAX_INDEX_BYTES)
                .flag("indexed");
    }

    /**
     * Stores the changes since a layer. Returns false, and leaves no file, if a full copy is needed instead.
     *
     * @param isFirst whether the layer was copied just now
     */
    public static boolean save(Agent agent, String layer, boolean isFirst, Path file, long diskBytes)
            throws IOException, InterruptedException {
        JsonObject request = request("send_changes")
                .put("layer", layer)
                .put("is_first", isFirst)
                .put("room", diskBytes / 4 * 3);
        boolean isComplete = store(agent, request, file, 2 * diskBytes).flag("complete");
        if (!isComplete) {
            Files.delete(file);
        }
        return isComplete;
    }

    /** For a machine that holds the layer's files, and nothing else. */
    public static void restore(Agent agent, Path file) throws IOException, InterruptedException {
        try (InputStream content = Files.newInputStream(file)) {
            agent.call(request("receive_changes"), MAX_TIME, content, Agent.Receiver.NONE);
        }
    }

    /** Returns a digest that changes whenever the files change, system files included. */
    public static String digest(Agent agent) throws InterruptedException {
        return agent.call(request("digest_files"), MAX_TIME, null, Agent.Receiver.NONE)
                .text("digest");
    }

    /** Writes the data of a request's answer to a file. */
    static JsonObject store(Agent agent, JsonObject request, Path file, long maxBytes)
            throws IOException, InterruptedException {
        AtomicLong room = new AtomicLong(maxBytes);
        try (OutputStream content = Files.newOutputStream(file)) {
            return agent.call(request, MAX_TIME, null, frame -> {
                if (room.addAndGet(-frame.payload().length) < 0) {
                    throw new SandboxException(
                            TOO_LARGE, "The sandbox's changed files are larger than its disk. Delete some.");
                }
                content.write(frame.payload());
            });
        }
    }

    private static JsonObject request(String operation) {
        return Agent.request(operation).put("folders", SavedFiles.FOLDERS);
    }
}
