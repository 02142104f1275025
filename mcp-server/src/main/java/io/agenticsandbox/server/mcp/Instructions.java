package io.agenticsandbox.server.mcp;

import io.agenticsandbox.RootAccess;
import io.agenticsandbox.Settings;
import io.agenticsandbox.schema.Quantities;
import io.agenticsandbox.server.tools.ToolDescriptions;

/** What a model should know before its first call. */
public final class Instructions {
    private Instructions() {}

    public static String of(Settings settings, boolean scopedToCall) {
        String persistence = scopedToCall
                ? "A call that names no `sandbox` runs in a fresh one that is then destroyed; pass a name to keep state."
                : "Calls share one sandbox unless they pass `sandbox`; its files and interpreter state persist between calls.";
        String expiry = settings.idleTimeout()
                .map(idle -> " After " + Quantities.formatDuration(idle) + " without a call a sandbox expires"
                        + (settings.retain().isPresent() ? "; a named one keeps its files." : "."))
                .orElse("");

        return "These tools run code in isolated Linux sandboxes, apart from the user's machine and its files. "
                + persistence + expiry + " Commands start in /workspace as a non-root user"
                + (settings.root() == RootAccess.DENY ? ". " : "; sudo works where the server allows it. ")
                + ToolDescriptions.of(settings) + " A sandbox has " + Quantities.formatSize(settings.memoryBytes())
                + " of memory and " + Quantities.formatSize(settings.diskBytes())
                + " of disk. Read a result's `notices`.";
    }
}
