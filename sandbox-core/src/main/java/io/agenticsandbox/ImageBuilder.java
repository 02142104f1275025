package io.agenticsandbox;

/** The programs that can build the base image. */
public enum ImageBuilder {
    /** Docker where it can reach a registry, otherwise mmdebstrap. */
    AUTO,
    DOCKER,
    MMDEBSTRAP
}
