package io.agenticsandbox.server.tools;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.Target;
import io.agenticsandbox.schema.JsonObject;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;

/** A call whose arguments fit its tool's schema. */
record ToolCall(JsonObject arguments, Caller caller, boolean allowsBackground) {
    /** The sandbox that the arguments name. The flag says whether `ephemeral` applies to it. */
    Sandbox acquire(boolean ephemeral) throws InterruptedException {
        Optional<String> reference = arguments.string("sandbox");
        Target target = ephemeral
                ? reference.map(Target::copyOf).orElse(Target.EPHEMERAL)
                : reference.map(Target::of).orElse(caller.scopedToCall() ? Target.EPHEMERAL : Target.SESSION);
        return caller.session().acquire(target);
    }

    Sandbox acquire() throws InterruptedException {
        return acquire(false);
    }

    Optional<Duration> timeout() {
        return arguments
                .number("timeout")
                .map(seconds -> Duration.ofNanos((long) Math.ceil(seconds.doubleValue() * 1e9)));
    }

    /** Returns the enum constant that an argument names. */
    <T extends Enum<T>> T choice(String name, Class<T> type, T usual) {
        return arguments
                .string(name)
                .map(word -> Enum.valueOf(type, word.toUpperCase(Locale.ROOT)))
                .orElse(usual);
    }
}
