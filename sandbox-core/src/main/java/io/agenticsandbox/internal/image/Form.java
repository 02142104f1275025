package io.agenticsandbox.internal.image;

/** What a runtime needs an image to be. */
public enum Form {
    /** An image in the Docker engine. */
    DOCKER,
    /** A root file system unpacked in the cache. */
    FOLDER
}
