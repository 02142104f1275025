package io.agenticsandbox.internal.lifecycle.model;

import org.jspecify.annotations.Nullable;

/**
 * Who asks for a change, as far as leases are concerned.
 *
 * @param leaseToken the token that the caller sent
 * @param insideOf the id of the sandbox that the caller runs in
 */
public record Actor(@Nullable String leaseToken, @Nullable String insideOf, boolean isServer) {
    /** The server itself, such as at a deadline. No lease stops it. */
    public static final Actor SERVER = new Actor(null, null, true);
}
