package io.agenticsandbox;

import java.time.Instant;

/** The sole use of a sandbox until some time, for sessions that show the token. */
public record Lease(String token, Instant expiresAt) {}
