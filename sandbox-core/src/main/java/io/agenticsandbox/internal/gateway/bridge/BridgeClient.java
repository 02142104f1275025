package io.agenticsandbox.internal.gateway.bridge;

/** The sandbox that a connection comes from, known by its channel alone. */
public interface BridgeClient {
    String sandboxId();

    /** The id of its oldest ancestor, or its own. */
    String familyId();

    /** Puts a decision in the audit log. The kind is a word such as git, and the target what was asked for. */
    void allowed(String kind, String target);

    /** The same for a refusal. The notice, a sentence with the remedy, reaches the model with its next result. */
    void refused(String kind, String target, String notice);
}
