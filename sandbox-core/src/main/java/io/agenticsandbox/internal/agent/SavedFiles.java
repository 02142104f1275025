package io.agenticsandbox.internal.agent;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.schema.JsonObject;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Moves a sandbox's files between a guest and a folder of the host's. The agent's system_layer.py describes the system's file. */
public final class SavedFiles {
    public static final List<String> FOLDERS = List.of(GuestLayout.WORKSPACE, GuestLayout.HOME);
    public static final String ARCHIVE = "files.tar";
    public static final String LENT_ARCHIVE = ".files";

    /** Absent if the system is unchanged. */
    public static final String SYSTEM = "system";

    private static final Duration MAX_COPY_TIME = Duration.ofMinutes(10);
    private static final int MAX_LIST_LENGTH = 500;

    private SavedFiles() {}

    /**
     * Returns the system's version, which is empty if it has none. No file is written if the system is the image's, or
     * still has the version that the caller holds.
     */
    public static String saveSystem(Agent agent, Path file, String heldVersion, long maxBytes, Consumer<String> losses)
            throws IOException, InterruptedException {
        JsonObject answer =
                FileChanges.store(agent, Agent.request("send_system").put("version", heldVersion), file, maxBytes);
        skippedIn(answer)
                .ifPresent(paths -> losses.accept(
                        "These files of the system could not be read, and were not copied: " + paths + "."));
        if (Files.size(file) == 0) {
            Files.delete(file);
        }
        return answer.string("version").orElse("");
    }

    /**
     * Replaces the content of /workspace and HOME in a machine that nobody has used.
     *
     * @param isLent whether the guest has the archive already, as {@link #LENT_ARCHIVE} in its /tmp
     */
    public static void restoreArchive(Agent agent, Path archive, boolean isLent) throws InterruptedException {
        agent.call(Agent.request("empty_folders").put("folders", FOLDERS), MAX_COPY_TIME, null, Agent.Receiver.NONE);
        if (isLent) {
            Archives.restoreLent(agent, GuestLayout.TMP + "/" + LENT_ARCHIVE);
        } else {
            Archives.restore(agent, archive);
        }
    }

    /**
     * Applies the changes to the system that a state's folder holds.
     *
     * @param anyImage whether they go onto another image than the one that they were made on
     */
    public static void restoreSystem(Agent agent, Path folder, boolean anyImage, Consumer<String> notices)
            throws IOException, InterruptedException {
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
