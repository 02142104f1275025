package io.agenticsandbox.internal.image;

/** The cause of a refusal that only waiting will mend. */
public final class StillBuilding extends Exception {
    private static final long serialVersionUID = 1;
}
