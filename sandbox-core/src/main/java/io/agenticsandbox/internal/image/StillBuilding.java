package io.agenticsandbox.internal.image;

/** Marks an error as temporary: the image is still being built. */
public final class StillBuilding extends Exception {
    private static final long serialVersionUID = 1;
}
