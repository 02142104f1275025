package io.agenticsandbox.internal.lifecycle.model;

import io.agenticsandbox.internal.events.EventDetails;

/** What must be done once a new status is committed. */
public sealed interface Effect {
    record Publish(EventDetails details) implements Effect {}

    /** The status no longer names this saved state, so its files can go. */
    record ReleaseState(SandboxStatus.StateRef state) implements Effect {}

    /** Removes a deleted sandbox's machine, files and log. */
    record TearDown(String reason) implements Effect {}
}
