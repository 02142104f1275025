package io.agenticsandbox.internal.lifecycle.model;

import io.agenticsandbox.internal.policy.Owner;

/** A name, id or idempotency key within one namespace of one tenant. */
public record ScopedName(Owner owner, String name) {}
