package io.agenticsandbox.internal.lifecycle.model;

/**
 * What this server is doing with a sandbox. It is not stored, because a crash ends it, and the API shows the state from
 * before it.
 */
public sealed interface Phase {
    Phase IDLE = new Idle();
    Phase STARTING = new Starting();
    Phase STOPPING = new Stopping();

    record Idle() implements Phase {}

    record Starting() implements Phase {}

    record Stopping() implements Phase {}

    /** A start failed, and the store refused the state `failed` too. The API shows that state, so that waiters learn of it. */
    record UnstoredFailure(String error) implements Phase {}

    /** The row is gone, and the machine and files are being removed. The reason completes "The sandbox …". */
    record Deleting(String reason) implements Phase {}
}
