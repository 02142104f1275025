package io.agenticsandbox.internal.agent;

import static io.agenticsandbox.ErrorCode.TOO_LARGE;

import io.agenticsandbox.SandboxException;
import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Moves a sandbox's files between a guest and a folder of the host's. The agent's system_layer.py describes the system's file. */
public final class SavedFiles {
    public static final List<String> FOLDERS = List.of(GuestLayout.WORKSPACE, GuestLayout.HOME);
    public static final String ARCHIVE = "files.tar";

    /** Absent if the system is unchanged. */
    public static final String SYSTEM = "system";

    private static final Duration MAX_COPY_TIME = Duration.ofMinutes(10);
    private static final int MAX_LIST_LENGTH = 500;

    private SavedFiles() {}

    public static void saveSystem(Agent agent, Path file, long maxBytes, Consumer<String> losses)
            throws IOException, InterruptedException {
        AtomicLong bytes = new AtomicLong();
        try (OutputStream content = Files.newOutputStream(file)) {
            JsonObject answer = agent.call(Agent.request("send_system"), MAX_COPY_TIME, null, frame -> {
                if (bytes.addAndGet(frame.payload().length) > maxBytes) {
                    throw new SandboxException(
                            TOO_LARGE, "The sandbox's changes to its system are larger than its disk. Delete some.");
                }
                content.write(frame.payload());
            });
            skippedIn(answer)
                    .ifPresent(paths -> losses.accept(
                            "These files of the system could not be read, and were not copied: " + paths + "."));
        }
        if (bytes.get() == 0) {
            Files.delete(file);
        }
    }

    /**
     * Puts the files into a machine that nobody has used.
     *
     * @param lent where the guest has the archive already
     * @param anyImage whether the system's changes go onto another image than the one that they were made on
     */
    public static void restore(
            Agent agent, Path folder, Optional<String> lent, boolean anyImage, Consumer<String> notices)
            throws IOException, InterruptedException {
        agent.call(Agent.request("empty_folders").put("folders", FOLDERS), MAX_COPY_TIME, null, Agent.Receiver.NONE);
        if (lent.isPresent()) {
            Archives.restoreLent(agent, lent.get());
        } else {
            Archives.restore(agent, folder.resolve(ARCHIVE));
        }
        if (!Files.exists(folder.resolve(SYSTEM))) {
            return;
        }
        try (InputStream content = Files.newInputStream(folder.resolve(SYSTEM))) {
            JsonObject answer = agent.call(
                    Agent.request("receive_system").put("any_image", anyImage),
                    MAX_COPY_TIME,
                    content,
                    Agent.Receiver.NONE);
            whyIncomplete(answer)
                    .ifPresent(reason -> notices.accept(
                            "The saved changes to the system, outside /workspace and HOME, were not all restored: "
                                    + reason + "."));
        }
    }

    /** Reads the agent's answer to a restore of the system. */
    public static Optional<String> whyIncomplete(JsonObject answer) {
        return answer.flag("other_image")
                ? Optional.of("they were made on another image, or this system is read-only")
                : skippedIn(answer).map(paths -> "a mount is in the way or root is needed for " + paths);
    }

    private static Optional<String> skippedIn(JsonObject answer) {
        return Optional.of(answer.strings("skipped"))
                .filter(paths -> !paths.isEmpty())
                .map(paths -> Clip.of(String.join(", ", paths)).within(MAX_LIST_LENGTH));
    }
}
