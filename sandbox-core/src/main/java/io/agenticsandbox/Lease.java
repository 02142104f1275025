package io.agenticsandbox;

import java.time.Instant;

/** Exclusive use of a sandbox until {@code expiresAt}, for sessions that present the token. */
public record Lease(String token, Instant expiresAt) {}
