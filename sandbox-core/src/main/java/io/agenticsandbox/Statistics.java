package io.agenticsandbox;

import java.util.List;
import java.util.Optional;

/** All tenants' sandboxes and the pools, at one moment. The runtime is the server's own, once it has chosen one. */
public record Statistics(Optional<RuntimeKind> runtime, List<Entry> sandboxes, List<Pool> pools) {
    /** One sandbox. The usage is present only while the sandbox is running. */
    public record Entry(String tenant, SandboxInfo info, Optional<Usage> usage) {}

    /** A hit is a sandbox that was ready when it was asked for. */
    public record Pool(String image, int depth, long hits, long misses) {}
}
