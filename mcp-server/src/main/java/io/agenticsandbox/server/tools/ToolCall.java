package io.agenticsandbox.server.tools;

import io.agenticsandbox.Sandbox;
import io.agenticsandbox.Target;
import io.agenticsandbox.schema.JsonObject;
import java.util.Optional;

/** A call whose arguments fit its tool's schema. */
record ToolCall(JsonObject arguments, Caller caller) {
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
}
