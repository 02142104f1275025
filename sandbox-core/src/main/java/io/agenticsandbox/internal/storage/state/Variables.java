package io.agenticsandbox.internal.storage.state;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;

/** Python's variables as a file in the guest, for runtimes without snapshots. The host never reads it. */
public final class Variables {
    static final String NAME = ".variables";
    static final String PATH = GuestLayout.TMP + "/" + NAME;

    /** Slow to import, and safe to import in a fork server: they read no file of the user's. */
    static final List<String> PRELOADABLE = List.of("numpy", "pandas");

    private static final Duration MAX_STEP_TIME = Duration.ofMinutes(10);
    private static final int MAX_LIST_LENGTH = 800;

    private Variables() {}

    /**
     * What the guest wrote.
     *
     * @param hasTemporaryFiles whether /tmp holds anything else that a copy needs
     * @param modules those of {@link #PRELOADABLE} that the interpreter has imported
     */
    public record Saved(boolean hasFile, boolean hasTemporaryFiles, List<String> modules) {}

    /** Saves the variables, and reports those that could not be saved to the listener. */
    public static Saved save(Agent agent, Consumer<String> losses) throws InterruptedException {
        JsonObject answer = call(agent, "save_variables");
        answer.string("failure")
                .ifPresent(failure -> losses.accept("Python's variables could not be carried: "
                        + Clip.of(failure).within(MAX_LIST_LENGTH)));
        if (!answer.list("left").isEmpty()) {
            losses.accept("These could not be carried: "
                    + Clip.of(String.join(", ", answer.strings("left"))).within(MAX_LIST_LENGTH) + ".");
        }
        return new Saved(
                answer.flag("saved"),
                answer.flag("has_other_files"),
                PRELOADABLE.stream().filter(answer.list("modules")::contains).toList());
    }

    /** Loads the variables, and reports missing ones, with reasons, to the listener. False if none was loaded. */
    public static boolean load(Agent agent, Consumer<String> losses) throws InterruptedException {
        JsonObject answer = call(agent, "load_variables");
        answer.string("failure")
                .ifPresent(failure -> losses.accept("Python's variables could not be loaded, and are gone: "
                        + Clip.of(failure).within(MAX_LIST_LENGTH)));
        if (!answer.list("left").isEmpty()) {
            losses.accept("These could not be loaded: "
                    + Clip.of(String.join(", ", answer.strings("left"))).within(MAX_LIST_LENGTH) + ".");
        }
        return !answer.has("failure");
    }

    private static JsonObject call(Agent agent, String operation) throws InterruptedException {
        return agent.call(
                Agent.request(operation)
                        .put("path", PATH)
                        .put("modules", PRELOADABLE)
                        .put("timeout", MAX_STEP_TIME.toSeconds()),
                MAX_STEP_TIME,
                null,
                Agent.Receiver.NONE);
    }
}
