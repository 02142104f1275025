package io.agenticsandbox;

import java.time.Instant;

/** A saved state of a sandbox. */
public record Checkpoint(String name, Instant createdAt) {}
