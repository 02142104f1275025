package io.agenticsandbox.internal.storage.state;

import io.agenticsandbox.guest.GuestLayout;
import io.agenticsandbox.internal.agent.Agent;
import io.agenticsandbox.internal.agent.Clip;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;

/** Python's variables as a file in the guest, for runtimes without snapshots. The host never reads it. */
public final class Variables {
    static final String NAME = ".variables";
    static final String PATH = GuestLayout.TMP + "/" + NAME;
    private static final Duration MAX_STEP_TIME = Duration.ofMinutes(10);
    private static final int MAX_LIST_LENGTH = 800;

    private Variables() {}

    /** False if there is no file. The listener hears what is not in it. */
    public static boolean save(Agent agent, Consumer<String> losses) throws InterruptedException {
        JsonObject answer = call(agent, "save_variables");
        answer.string("failure")
                .ifPresent(failure -> losses.accept("Python's variables could not be carried: "
                        + Clip.of(failure).within(MAX_LIST_LENGTH)));
        if (!answer.list("left").isEmpty()) {
            losses.accept("These could not be carried: "
                    + Clip.of(String.join(", ", answer.strings("left"))).within(MAX_LIST_LENGTH) + ".");
        }
        return answer.flag("saved");
    }

    /** Gives the reason of a failure. */
    public static Optional<String> load(Agent agent) throws InterruptedException {
        return call(agent, "load_variables")
                .string("failure")
                .map(failure -> Clip.of(failure).within(MAX_LIST_LENGTH));
    }

    private static JsonObject call(Agent agent, String operation) throws InterruptedException {
        return agent.call(
                Agent.request(operation).put("path", PATH).put("timeout", MAX_STEP_TIME.toSeconds()),
                MAX_STEP_TIME,
                null,
                Agent.Receiver.NONE);
    }
}
